from tests.act.conftest import quick_looks

__all__ = ["quick_looks"]
