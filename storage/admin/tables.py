"""The tables of what admins keep. Times are seconds since 1970, UTC."""

import sqlalchemy as sa

from storage.tables import count, document, flag, metadata, moment, text

# One row. Its number rises with every change to subjects, versions, bindings, caps or cases.
revision = sa.Table("revision", metadata, count("id", key=True), count("number"))

subjects = sa.Table(
    "subjects",
    metadata,
    text("kind", key=True),  # team or profile
    text("name", key=True),
    count("serial"),  # in order of creation
    count("latest"),
    count("live"),
    flag("deleted"),
    document("source"),  # its file or built-in definition, as last seen
    flag("behind"),  # the source has changed, and edits from chat kept the change from going live
)

versions = sa.Table(
    "versions",
    metadata,
    text("kind", key=True),
    text("name", key=True),
    count("number", key=True),
    document("body"),
    text("person"),
    text("author"),  # the person's name
    text("note"),
    moment("created"),
    count("published"),  # the revision at which it went live, or 0
)

bindings = sa.Table("bindings", metadata, text("channel", key=True), text("team"))  # no team: silent

caps = sa.Table(
    "caps",
    metadata,
    text("scope", key=True),
    text("subject", key=True),
    text("period", key=True),
    text("unit", key=True),
    sa.Column("amount", sa.Double, nullable=False),
)

tallies = sa.Table(
    "tallies",
    metadata,
    text("cap", key=True),
    count("since"),  # the first day of the period that is being counted
    sa.Column("spent", sa.Double, nullable=False),
    text("warning"),  # empty, due or sent
)

holds = sa.Table(
    "holds",
    metadata,
    text("id", key=True),
    text("cap", key=True),
    sa.Column("amount", sa.Double, nullable=False),
    moment("expires"),
)

cases = sa.Table(
    "cases",
    metadata,
    text("id", key=True),
    text("team"),
    document("body"),
    text("person"),
    text("author"),
    flag("verified"),
    text("asker"),  # of the run that it came from, if any
    text("channel"),
    sa.Index("cases_by_team", "team", "id"),
)

outcomes = sa.Table(
    "outcomes",
    metadata,
    text("run", key=True),
    text("person", key=True),
    flag("worked"),
    text("reason"),
    text("via"),
    text("team"),
    count("team_version"),
    text("asker"),
    text("channel"),
    moment("created"),
    sa.Index("outcomes_by_age", "created"),
)

# Runs that got a thumbs-down, or whose agents had sources to look in and came back with none.
gaps = sa.Table(
    "gaps",
    metadata,
    text("run", key=True),
    text("person", key=True),  # who gave the thumb; empty for no source
    text("reason"),
    text("asker"),
    text("channel"),
)

audit = sa.Table(
    "audit",
    metadata,
    text("id", key=True),
    moment("created"),
    text("person"),
    text("author"),
    text("action"),
    text("detail"),
)
