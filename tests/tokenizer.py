"""A real tokenizer to test the cap against. `make tokenizer` runs this, to download it."""

from functools import cache
from pathlib import Path

import pytest
from tokenizers import Tokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILE = Path(__file__).resolve().parents[1] / ".cache" / "tokenizer" / "tokenizer.json"

needs_tokenizer = pytest.mark.skipif(not FILE.exists(), reason="run `make tokenizer` first")


@cache
def _tokenizer():
    return Tokenizer.from_file(str(FILE)).compile()


def real_count(text):
    return len(_tokenizer().encode(text, add_special_tokens=False).ids)


if __name__ == "__main__":
    from huggingface_hub import hf_hub_download

    hf_hub_download(MODEL, FILE.name, local_dir=FILE.parent)
