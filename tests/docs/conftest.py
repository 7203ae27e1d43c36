from tests.translations.conftest import marked, unmarked

__all__ = ["marked", "unmarked"]
