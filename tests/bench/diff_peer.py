"""Prints a verdict and the counterexamples for each pair of schemas in a file, under jsoncompat's Python."""

import json
import sys
from pathlib import Path

import jsoncompat

VERDICTS = {"compatible": "compatible", "incompatible": "breaks", "unknown": "undecided"}


def judge(old, new):
    try:
        result = jsoncompat.analyze_compat(json.dumps(old), json.dumps(new), "deserializer")
    except ValueError:
        return "error", []
    return VERDICTS[result["status"]], [result["counterexample"]] if "counterexample" in result else []


print(json.dumps([judge(*pair) for pair in json.loads(Path(sys.argv[1]).read_bytes())]))
