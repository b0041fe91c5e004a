"""Runs the statements of the SQL file that its argument names, through PyFlink."""

import sys
from pathlib import Path

from pyflink.table import EnvironmentSettings, TableEnvironment


def main(file: Path) -> None:
    env = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
    for statement in file.read_text().split(";\n"):
        if statement.strip():
            env.execute_sql(statement)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
