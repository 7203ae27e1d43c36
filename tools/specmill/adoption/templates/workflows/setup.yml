<% macro defaults(folder) %>
defaults:
  run:
    shell: bash
<% if folder %>
    working-directory: << folder | quoted >>
<% endif %>
<% endmacro %>
<% macro steps(ref=none, pushes=false) %>
      - uses: actions/checkout@v6
        with:
<% if ref %>
          ref: << ref >>
<% endif %>
          fetch-depth: 0
          persist-credentials: << "true" if pushes else "false" >>
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
<%- endmacro %>
