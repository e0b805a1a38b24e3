"""A peer: transformers with Outlines, used as its docs show, behind just enough HTTP for the benchmarks."""

import functools
import json

import outlines
import torch
import typer
import uvicorn
from fastapi import FastAPI
from outlines.inputs import Chat
from outlines.types import JsonSchema
from transformers import AutoModelForCausalLM, AutoTokenizer


def main(model: str = typer.Option(), dtype: str = "float32", port: int = 8000) -> None:
    tokenizer = AutoTokenizer.from_pretrained(model)
    weights = AutoModelForCausalLM.from_pretrained(model, dtype=dtype)
    wrapped = outlines.from_transformers(weights.cuda() if torch.cuda.is_available() else weights, tokenizer)
    app = FastAPI()

    @functools.cache
    def generator(schema: str | None):
        return outlines.Generator(wrapped, schema and JsonSchema(schema))

    @app.get("/health")
    @app.get("/v1/models")
    async def models():
        return {"data": [{"id": model}]}

    # It blocks the event loop on purpose: `generate` serves one request at a time.
    @app.post("/v1/chat/completions")
    async def complete(body: dict):
        wanted = body.get("response_format")
        generate = generator(wanted and json.dumps(wanted["json_schema"]["schema"]))
        temperature = body["temperature"]
        sampling = {"do_sample": True, "temperature": temperature, "top_k": 0} if temperature else {"do_sample": False}
        text = generate(Chat(body["messages"]), max_new_tokens=body["max_tokens"], **sampling)
        tokens = len(tokenizer.encode(text, add_special_tokens=False))
        choice = {"message": {"content": text}, "finish_reason": "stop" if tokens < body["max_tokens"] else "length"}
        prompt = tokenizer.apply_chat_template(body["messages"], add_generation_prompt=True)["input_ids"]
        return {"choices": [choice], "usage": {"prompt_tokens": len(prompt), "completion_tokens": tokens}}

    uvicorn.run(app, port=port, log_level="warning")


if __name__ == "__main__":
    typer.run(main)
