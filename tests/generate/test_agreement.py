"""The generated files against the validator, on seeded random schemas and on edits of our own examples."""

from itertools import product
from random import Random

import msgspec
import pytest
from pydantic import TypeAdapter

from specmill.generate.targets import render_outputs
from specmill.repo.root import Repo
from specmill.repo.settings import GenerateSettings
from specmill.schema.examples import read_examples
from specmill.schema.load import read_schema
from specmill.schema.validation import is_valid
from tests.generate import tools
from tests.schema.inline import schema_from_value
from tests.schema.random_input import random_document, random_recursive_schema, random_schema
from tests.support import PROJECT, write_tree

EXTRA_KEYS = msgspec.convert(
    {"outputs": ["typescript"], "typescript": {"extra-keys": True}}, GenerateSettings
)


def write_outputs(folder, schema):
    return write_tree(
        folder, render_outputs(schema) | {"open.ts": render_outputs(schema, EXTRA_KEYS)["schema.ts"]}
    )


@pytest.fixture(scope="module")
def random_cases(tmp_path_factory):
    root = tmp_path_factory.mktemp("random")
    cases = []
    for make, seed in [
        *product([random_schema], tools.SEEDS),
        *product([random_recursive_schema], tools.SEEDS[::2]),
    ]:
        rng = Random(seed)
        schema = schema_from_value(make(rng))
        folder = write_outputs(root / f"{make.__name__}{seed}", schema)
        for name in schema.types:
            documents = [random_document(rng) for _ in range(25)]
            cases += [(folder, name, document, is_valid(schema, name, document)) for document in documents]
    return cases


@pytest.fixture(scope="module")
def edited_examples(tmp_path_factory):
    schema = read_schema(Repo(PROJECT).layout.draft)
    folder = write_outputs(tmp_path_factory.mktemp("own"), schema)
    return [
        (folder, example.type_name, document, is_valid(schema, example.type_name, document))
        for example in read_examples(schema)[0]
        if example.meant_valid
        for document in tools.single_edits(example.file.value)
    ]


def folders(cases):
    return sorted({case[0] for case in cases})


@pytest.mark.parametrize("source", ["random_cases", "edited_examples"])
def test_models_agree_with_the_schema_and_dump_the_same_json(source, request):
    cases = request.getfixturevalue(source)
    assert 0.05 < sum(case[3] for case in cases) / len(cases) < 0.95
    modules = {folder: tools.import_models(folder / "models.py") for folder in folders(cases)}
    adapters = {key: TypeAdapter(getattr(modules[key[0]], key[1])) for key in {case[:2] for case in cases}}
    assert [case for case in cases if tools.model_verdict(adapters[case[:2]], case[2]) != case[3]] == []


@pytest.mark.parametrize(("source", "least_rejected"), [("random_cases", 0.8), ("edited_examples", 0.95)])
def test_typescript_refuses_only_undeclared_keys_in_valid_documents_and_most_others(
    source, least_rejected, request, node, tmp_path
):
    cases = request.getfixturevalue(source)
    reasons = tools.typescript_errors(tmp_path, [(f / "schema.ts", name, doc) for f, name, doc, _ in cases])
    # tsc words an undeclared key in many ways. It was the only reason if `extra-keys` lets the document pass.
    refused = [
        (f / "open.ts", name, doc)
        for (f, name, doc, valid), reason in zip(cases, reasons, strict=True)
        if valid and reason
    ]
    still = tools.typescript_errors(tmp_path, refused, [folder / "open.ts" for folder in folders(cases)])
    assert [pair for pair in zip(refused, still, strict=True) if pair[1]] == []
    invalid = [not reason for case, reason in zip(cases, reasons, strict=True) if not case[3]]
    assert invalid.count(False) / len(invalid) >= least_rejected


def test_every_page_compiles_with_a_heading_for_each_type(random_cases, node):
    pages = tools.compile_mdx([folder / "schema.mdx" for folder in folders(random_cases)])
    assert all(name in pages[folder / "schema.mdx"]["headings"] for folder, name, _, _ in random_cases)


def test_models_pass_strict_mypy(random_cases, edited_examples, mypy, tmp_path):
    for number, folder in enumerate(folders(edited_examples) + folders(random_cases)[::4]):
        write_tree(tmp_path, {f"models{number}.py": (folder / "models.py").read_bytes()})
    assert mypy(tmp_path).startswith("Success")
