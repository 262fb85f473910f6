"""PostgreSQL and MariaDB on loopback, and the two engines that need no server, behind one interface."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import date, datetime, timedelta
from pathlib import Path

import duckdb
import psycopg
import pymysql
import pytest

ENGINES = ("sqlite", "duckdb", "postgres", "mysql")
TYPES = {float: "DOUBLE PRECISION", int: "BIGINT", str: "TEXT", bool: "BOOLEAN", date: "DATE", timedelta: "INTERVAL"}


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.cursor = dialect, connection.cursor()

    def load(self, columns):
        """Each column gets the type of its Python values."""
        quote, mark = "`" if self.dialect == "mysql" else '"', "?" if self.dialect in ENGINES[:2] else "%s"
        typed = [
            f"{quote}{name.replace(quote, 2 * quote)}{quote} {self._type(cells)}" for name, cells in columns.items()
        ]
        rows = [(at, *map(self._stored, row)) for at, row in enumerate(zip(*columns.values(), strict=True))]
        self.cursor.execute("DROP TABLE IF EXISTS t")
        self.cursor.execute(f"CREATE TABLE t (place BIGINT, {', '.join(typed)})")
        values = ", ".join([f"({', '.join([mark] * len(rows[0]))})"] * len(rows))
        self.cursor.execute(f"INSERT INTO t VALUES {values}", [cell for row in rows for cell in row])
        return self

    def answers(self, expression):
        self.cursor.execute(f"SELECT {expression} FROM t ORDER BY place")
        return [answer for (answer,) in self.cursor.fetchall()]

    def _type(self, cells):
        first = next((cell for cell in cells if cell is not None), "")
        if isinstance(first, datetime):
            return "DATETIME(6)" if self.dialect == "mysql" else "TIMESTAMPTZ" if first.tzinfo else "TIMESTAMP"
        return TYPES[type(first)]

    def _stored(self, cell):
        if self.dialect == "mysql" and cell != cell:
            return None
        return str(cell) if self.dialect == "sqlite" and isinstance(cell, date) else cell


@contextmanager
def running(dialect):
    if dialect in ENGINES[:2]:
        with closing(sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect()) as connection:
            yield Database(dialect, connection)
        return
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, user = probe.getsockname()[1], None if os.geteuid() else "nobody"  # neither server runs as root
        probe.close()
        if user:
            shutil.chown(folder, user)
        prepare, serve, connect = (_postgres if dialect == "postgres" else _mariadb)(folder, port)
        quiet = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(prepare, check=True, **quiet)
        with subprocess.Popen(serve, **quiet) as server:
            try:
                with closing(_once_ready(connect)) as connection:
                    yield Database(dialect, connection)
            finally:
                server.terminate()


def _postgres(folder, port):
    if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
        pytest.skip("PostgreSQL is not installed")
    prepare = [found[-1], "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
    serve = [found[-1].with_name("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
    return (
        prepare,
        serve,
        lambda: psycopg.connect(host="127.0.0.1", port=port, user="tester", dbname="postgres", autocommit=True),
    )


def _mariadb(folder, port):
    if not (server := shutil.which("mariadbd", path=os.environ["PATH"] + ":/usr/sbin")) or not shutil.which(
        "mariadb-install-db"
    ):
        pytest.skip("MariaDB is not installed")
    own = ["--no-defaults", f"--datadir={folder}/data"]
    listening = [
        "--bind-address=127.0.0.1",
        f"--port={port}",
        f"--socket={folder}/socket",
        "--character-set-server=utf8mb4",
    ]

    def connect():
        connection = pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True)
        connection.cursor().execute("CREATE DATABASE exports CHARACTER SET utf8mb4")
        connection.select_db("exports")
        return connection

    return ["mariadb-install-db", *own, "--auth-root-authentication-method=normal"], [server, *own, *listening], connect


def _once_ready(connect):
    for _ in range(600):
        try:
            return connect()
        except (psycopg.OperationalError, pymysql.OperationalError):
            time.sleep(0.1)
    return connect()
