"""The figures of `benchmarks.turns` as one picture."""

import vl_convert

LABELS = {
    "engine": "Threadcrew, engine",
    "service": "Threadcrew, durable service",
    "agno+aio": "agno on aiohttp",
    "agno": "agno",
    "openai_agents+quiet": "openai-agents",
    "pydantic_ai+quiet": "pydantic-ai",
    "deepagents+quiet": "deepagents",
}
PANELS = {"burst_cpu_ms": "CPU a turn, ms", "burst_first_p95_s": "Time to the first token, p95, s"}


def panel(field, title, *, labelled):
    encoding = {
        "y": {"field": "name", "sort": list(LABELS.values()), "title": None, "axis": {"labels": labelled}},
        "x": {"field": field, "type": "quantitative", "title": title},
    }
    colour = {"condition": {"test": "datum.ours", "value": "#0072B2"}, "value": "#999999"}
    value = {"text": {"field": field, "format": ".1f"}}
    layers = [
        {"mark": "bar", "encoding": {"color": colour}},
        {"mark": {"type": "text", "align": "left", "dx": 4}, "encoding": value},
    ]
    return {"width": 260, "encoding": encoding, "layer": layers}


def draw(figures, path):
    rows = [
        {"name": LABELS[name], "ours": name in ("engine", "service"), **row} for name, row in figures.items()
    ]
    spec = {
        "title": "200 turns at once (less is better)",
        "data": {"values": rows},
        "hconcat": [panel(*pair, labelled=not n) for n, pair in enumerate(PANELS.items())],
        "config": {"view": {"stroke": None}, "axis": {"grid": False}},
    }
    path.write_bytes(vl_convert.vegalite_to_png(spec, scale=2))
