"""vLLM's scheduler, with a guide for each request. It runs in vLLM's engine core process."""

from contextlib import ExitStack
from typing import Any

from vllm.platforms import current_platform
from vllm.v1.core.sched.async_scheduler import AsyncScheduler
from vllm.v1.core.sched.output import SchedulerOutput
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.engine import EngineCoreOutput, EngineCoreOutputs, FinishReason
from vllm.v1.outputs import DraftTokenIds, ModelRunnerOutput
from vllm.v1.request import Request, RequestStatus

from formwork.engine.checkpoint import Checkpoint
from formwork.engine.process.compilers import Compilers
from formwork.engine.settings import ModelSettings
from formwork.engine.vllm.grammar import GuideGrammar
from formwork.engine.vllm.messages import Setup, Ticket
from formwork.guide.batch import fill_masks
from formwork.guide.drafts.budget import draft_threshold
from formwork.guide.factory import GuideFactory


class GuidedScheduler(Scheduler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        setup = Setup.unpack(self.vllm_config.additional_config)
        self._guides = GuideFactory(Checkpoint.load(ModelSettings(**dict(setup))).vocabulary)
        self._compilers = Compilers()

    def add_request(self, request: Request) -> None:
        """The request came with a trivial grammar of vLLM's own, only so that vLLM would ask for its masks."""
        ticket = Ticket.unpack(request.sampling_params.extra_args)
        request.structured_output_request.grammar = self._compilers.of(ticket.guide).submit(
            GuideGrammar, self._guides, ticket, request.prompt_token_ids, request.max_tokens
        )
        super().add_request(request)

    def update_draft_token_ids(self, draft_token_ids: DraftTokenIds) -> None:
        """Drop the drafts of vLLM's own proposer."""

    def get_grammar_bitmask(self, scheduler_output: SchedulerOutput) -> Any:
        """vLLM fills masks on one thread when there are drafts, so they are all filled first."""
        drafts = scheduler_output.scheduled_spec_decode_tokens
        walks = {
            grammar: walk
            for request_id, grammar in self._grammars(scheduler_output).items()
            if (walk := grammar.walk(drafts.get(request_id, ())))
        }
        with ExitStack() as stack:
            for (grammar, walk), masks in zip(walks.items(), fill_masks(list(walks.values())), strict=True):
                stack.enter_context(grammar.walked(walk, masks))
            return super().get_grammar_bitmask(scheduler_output)

    def update_from_output(
        self, scheduler_output: SchedulerOutput, model_runner_output: ModelRunnerOutput
    ) -> dict[int, EngineCoreOutputs]:
        grammars = self._grammars(scheduler_output)  # first, as vLLM forgets a request that reaches its length
        for grammar in grammars.values():
            grammar.note_pass()
        by_client: dict[int, EngineCoreOutputs] = super().update_from_output(scheduler_output, model_runner_output)
        for outputs in by_client.values():
            for output in outputs.outputs:
                if output.request_id in grammars:
                    draft = scheduler_output.scheduled_spec_decode_tokens.get(output.request_id, ())
                    self._advance(grammars[output.request_id], draft, output)
        return by_client

    def _grammars(self, scheduler_output: SchedulerOutput) -> dict[str, GuideGrammar]:
        return {
            request_id: request.structured_output_request.grammar
            for request_id in scheduler_output.num_scheduled_tokens
            if (request := self.requests.get(request_id))
        }

    def _advance(self, grammar: GuideGrammar, draft: list[int], output: EngineCoreOutput) -> None:
        grammar.settle(draft, output.new_token_ids)
        receipt = grammar.receipt()
        output.kv_transfer_params = receipt.packed()
        if output.finish_reason is not None:
            return
        if receipt.failure or receipt.update.finish:
            self.finish_requests(output.request_id, RequestStatus.FINISHED_STOPPED)
            output.finish_reason = FinishReason.STOP
        elif self.num_spec_tokens:
            self.requests[output.request_id].spec_token_ids = self._draft(grammar)

    def _draft(self, grammar: GuideGrammar) -> list[int]:
        return grammar.draft(self.num_spec_tokens, draft_threshold(len(self.running), current_platform.device_type))


class GuidedAsyncScheduler(GuidedScheduler, AsyncScheduler):
    """Without drafts, a step can be planned while the one before it runs."""
