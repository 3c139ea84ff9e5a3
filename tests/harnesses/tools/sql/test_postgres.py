"""A real PostgreSQL server as a source."""

import asyncio
import secrets
from decimal import Decimal as D

import psycopg
import pytest

from harnesses.errors import ToolError
from tests.support import until


@pytest.fixture
def admin(postgres):
    with psycopg.connect(postgres, autocommit=True) as connection:
        yield connection


@pytest.fixture
def url(postgres, admin):
    """A role that may write, so that only the product's guards keep the data as it is."""
    role = f"reader_{secrets.token_hex(4)}"
    admin.execute(f"""
        CREATE TABLE people (id serial PRIMARY KEY, team text, salary numeric(12,2));
        CREATE TABLE "Sales" (who int REFERENCES people, amount numeric(30,2), at timestamptz);
        COMMENT ON COLUMN "Sales".amount IS 'in euros';
        CREATE VIEW teams AS SELECT id, team FROM people;
        INSERT INTO people (team, salary) VALUES ('red', 10), ('red', 20);
        INSERT INTO "Sales" VALUES (1, 12345678901234567890.10, '2026-01-31 10:00+00'), (2, NULL, 'infinity');
        ANALYZE; CREATE ROLE {role} LOGIN; ALTER ROLE {role} SET timezone = 'Asia/Kolkata';
        GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}; GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO {role}""")
    return postgres.replace("postgres@", f"{role}:hunter2@")


async def test_schema_values_hints_and_a_lost_connection(analyst, url, admin):
    agent = analyst(hr={"sql": url})
    brief = (await agent.brief()).text
    assert '"Sales"(who -> people.id, amount numeric (in euros)' in brief and "team text ['red']" in brief
    assert await agent.rows('SELECT amount, at FROM "Sales" WHERE 1 % 2 = 1 ORDER BY who;') == [
        [D("12345678901234567890.10"), "2026-01-31T15:30:00+05:30"],
        [None, "infinity"],
    ]
    assert [row[0] for row in await agent.rows("DESCRIBE teams")] == ["id", "team"]
    with pytest.raises(ToolError, match="people has id, team, salary"):
        await agent.call("SELECT pay FROM people")
    with pytest.raises(ToolError, match=r'Add JOIN people ON "Sales"\.who = people\.id'):
        await agent.call('SELECT people.team FROM "Sales"')
    admin.execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name = 'threadcrew'"
    )
    assert await agent.rows("SELECT count(*) FROM generate_series(1, 5)") == [[5]]
    await agent.call("CREATE TABLE notes AS SELECT 1 AS n", source="scratch")
    assert await agent.rows("FROM notes", source="scratch") == [[1]]


async def test_the_server_refuses_every_write(analyst, url, admin):
    agent = analyst(hr={"sql": url})
    for sql in (
        "DELETE FROM people",
        "/**/ UPDATE people SET salary = 0",
        "WITH gone AS (DELETE FROM people RETURNING *) SELECT * FROM gone",
        "SELECT 1; COMMIT; UPDATE people SET salary = 0",
        "SELECT * INTO copied FROM people",
        "SELECT setval('people_id_seq', 99)",
        "SELECT set_config('transaction_read_only', 'off', false), setval('people_id_seq', 99)",
    ):
        with pytest.raises(ToolError):
            await agent.call(sql)
    assert admin.execute("SELECT sum(salary), nextval('people_id_seq') FROM people").fetchone() == (30, 3)


async def test_tables_narrows_what_can_be_read(analyst, url):
    agent = analyst(hr={"sql": url, "tables": ["teams"]})
    assert "salary" not in (await agent.brief()).text
    assert await agent.rows("SELECT count(*) FROM teams") == [[2]]
    for sql in (
        'SELECT * FROM "Sales"',
        "SELECT salary FROM public.people",
        "SELECT * FROM pg_stats",
        "TABLE people",
        "SELECT salary FROM ONLY people",
    ):
        with pytest.raises(ToolError, match="Only these tables can be read: teams"):
            await agent.call(sql)


async def test_a_listed_view_does_not_open_the_table_of_the_same_name(analyst, url, admin):
    admin.execute("""CREATE SCHEMA open; CREATE VIEW open.people AS SELECT id FROM public.people;
        GRANT USAGE ON SCHEMA open TO PUBLIC; GRANT SELECT ON open.people TO PUBLIC""")
    agent = analyst(hr={"sql": url, "tables": ["open.people"]})
    assert await agent.rows("SELECT count(*) FROM open.people") == [[2]]
    for table in ("people", "public.people"):
        with pytest.raises(ToolError, match="Only these tables"):
            await agent.call(f"SELECT * FROM {table}")


async def test_a_superuser_is_refused_and_no_error_shows_the_password(analyst, postgres, closed_port):
    with pytest.raises(ToolError, match="role is a superuser"):
        await analyst(hr={"sql": postgres}).call("SELECT 1")
    for scheme in ("postgresql", "nosuch"):
        with pytest.raises(ToolError, match=r"Cannot connect|not valid") as refusal:
            await analyst(hr={"sql": f"{scheme}://ann:hunter2@127.0.0.1:{closed_port}/x"}).call("SELECT 1")
        assert "hunter2" not in str(refusal.value)


async def test_stop_and_the_time_limit_end_the_query_on_the_server(analyst, url, admin):
    def sleeping():
        return admin.execute("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'").fetchone()[
            0
        ]

    running = asyncio.create_task(analyst(hr={"sql": url, "timeout": 600}).call("SELECT pg_sleep(600)"))
    await until(sleeping)
    running.cancel()
    await until(lambda: running.done() and not sleeping())
    with pytest.raises(ToolError, match=r"took over 0\.3 s"):
        await analyst(hr={"sql": url, "timeout": 0.3}).call("SELECT pg_sleep(600)")
    assert not sleeping()
