import pytest
import shop


@pytest.mark.llm
def test_the_subject_names_the_item(model_calls):
    assert "lamp" in shop.subject_line("The lamp that you sent me on Monday has a cracked shade.").lower()
    assert len(model_calls) == 1
