"""What the reference of a schema says, in no format and no language.

`entries.build_reference` gives it. Its sentences use the templates in `phrases.Say`, and `prose` makes its
descriptions safe to print.
"""
