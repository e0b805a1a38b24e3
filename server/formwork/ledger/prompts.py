"""The stored form of a request. Ledgers outlive releases, so keys may be added to it but never renamed."""

import json

from formwork.ask import Ask


def dump_prompt(ask: Ask) -> str:
    job, sampling = ask.job, ask.job.sampling
    prompt = {
        "messages": [message.spelled() for message in job.messages],
        "constraint": job.constraint and {"kind": job.constraint.kind, "source": job.constraint.source},
        "grammar": ask.grammar,
        "sampling": {
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "top_k": sampling.top_k,
            "min_p": sampling.min_p,
            "presence_penalty": sampling.presence_penalty,
            "frequency_penalty": sampling.frequency_penalty,
            "repetition_penalty": sampling.repetition_penalty,
            "logit_bias": dict(sampling.logit_bias),
            "seed": sampling.seed,
        },
        "max_tokens": job.max_tokens,
        "stop": job.stop,
        "on_length": job.on_length,
        "show_schema": ask.show_schema,
        "retry": ask.retry,
        "raw": job.raw,
        "tools": job.toolbox and job.toolbox.spelled(),
        "thinking": {"on": job.thinking.on, "effort": job.thinking.effort, "budget": job.thinking.budget},
        "template_options": dict(job.template_options),
    }
    return json.dumps(prompt, ensure_ascii=False)
