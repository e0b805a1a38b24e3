import subprocess
import sys
from typing import Annotated, Literal

import pytest
from pydantic import AfterValidator, BaseModel, Field

import formwork
from tests.conftest import MODEL


class Count(BaseModel, extra="forbid"):
    count: int


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with formwork.LocalModel(MODEL, dtype="float32", data_dir=tmp_path_factory.mktemp("data")) as model:
        yield model


def test_the_export_list_is_short_and_importing_it_loads_nothing_heavy():
    assert formwork.__all__ == [
        "ConstraintError",
        "CutAnswerError",
        "FormworkError",
        "InvalidAnswerError",
        "LocalModel",
    ]
    check = "import formwork, sys; assert not {'pydantic', 'torch', 'formwork.app'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_batch_comes_back_typed_and_in_order(model):
    example = [{"role": "user", "content": "I have 5 hats."}, {"role": "assistant", "content": '{"count": 5}'}]
    prompts = ([*example, {"role": "user", "content": f"I have {count} hats."}] for count in (128, 3, 47))
    assert model.generate_many(prompts, Count) == [Count(count=128), Count(count=3), Count(count=47)]
    assert model.generate("Is ice cold?", Literal["yes", "no"]) in ("yes", "no")


def test_a_cut_raises_even_where_its_text_would_parse(model):
    with pytest.raises(formwork.CutAnswerError) as cut:
        model.generate("A number?", Annotated[int, Field(ge=100_000)], max_tokens=2)
    assert cut.value.text.isdigit()


def test_a_failure_can_take_its_prompts_place(model):
    good, bad = model.generate_many(["Yes?", "moss " * 9000], bool, return_errors=True)
    assert isinstance(good, bool) and bad.code == "context_length_exceeded"


def test_the_types_own_validators_have_the_last_word(model):
    def refuse(_):
        raise ValueError("never")

    with pytest.raises(formwork.InvalidAnswerError, match="never"):
        model.generate("Yes?", Annotated[bool, AfterValidator(refuse)])


@pytest.mark.parametrize("prompts", ["one string", [[]], [[{"role": "robot", "content": "Hi"}]]])
def test_a_malformed_prompt_is_refused(model, prompts):
    with pytest.raises(formwork.FormworkError, match="prompt"):
        model.generate_many(prompts, bool)


def test_a_grammar_takes_the_place_of_the_type(model):
    class Contact(BaseModel):
        name: str

    assert model.generate("I love it.", grammar="sentiment") in ("positive", "negative")
    text = "This is Rosa Klein from Birch Paper. Write to rosa@example.com."
    assert model.generate(text, Contact, grammar="contact@v2") == Contact(name="Rosa Klein")
    with pytest.raises(formwork.FormworkError, match="These are: contact"):
        model.generate("Hi", grammar="contacts")
