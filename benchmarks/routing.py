"""How often Prime sends a question to exactly the right specialists of the sample team.

    python -m benchmarks.routing [--model local] [--half test]

Each turn is stopped as soon as it is routed. With the local model, a half takes a few minutes.
"""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from bot.settings import SAMPLE
from harnesses import Harness, LocalSupervisor, Team, Turn
from harnesses.conversation import Exchange, MemoryConversation
from harnesses.errors import LimitReached
from harnesses.events import Reply, Route
from harnesses.models import Models
from harnesses.tools.base import Toolbox
from harnesses.yaml_files import read_yaml


class RouteOnly(LocalSupervisor):
    routed = False

    def see(self, event):
        self.routed |= isinstance(event, Route)

    async def reserve(self, model, tokens):
        if self.routed:
            raise LimitReached("Only the route is wanted.")


async def judge(harness, case):
    conversation, supervisor = MemoryConversation(), RouteOnly()
    if "earlier" in case:
        conversation.exchanges.append(Exchange(*case["earlier"], sourced=True))
    turn = Turn(case["ask"], conversation=conversation, supervisor=supervisor, on_event=supervisor.see)
    report = await harness.take(turn)
    tasks = {name: agent.task for name, agent in report.agents.items()}
    replies = [entry for entry in report.log if isinstance(entry, Reply)]
    right = (
        sorted(tasks) == case["to"]
        and bool(tasks or report.text)
        and case.get("says", "") in " ".join(tasks.values()).lower()
    )
    verdict = {"ask": case["ask"], "right": right, "got": tasks or report.text or report.error}
    verdict |= {"calls": len(replies), "prompt": max((reply.usage.input for reply in replies), default=0)}
    print(json.dumps(verdict, ensure_ascii=False), file=sys.stderr)
    return verdict


async def main(model, half):
    cases = read_yaml(Path(__file__).with_name("routing_questions.yaml"))[half]
    team, models = Team.load(SAMPLE / "teams" / "desk.yaml"), Models(model)
    harness = Harness(team, models, dict.fromkeys(team.resources, Toolbox()))
    try:
        verdicts = [await judge(harness, case) for case in cases]
    finally:
        await models.close()
    return {
        "model": model,
        "half": half,
        "right": sum(verdict["right"] for verdict in verdicts),
        "questions": len(verdicts),
        "largest_prompt_tokens": max(verdict["prompt"] for verdict in verdicts),
        "misses": [verdict for verdict in verdicts if not verdict["right"]],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local")
    parser.add_argument("--half", choices=("tune", "test"), default="test")
    print(json.dumps(asyncio.run(main(**vars(parser.parse_args()))), indent=2, ensure_ascii=False))
