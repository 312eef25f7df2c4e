"""Find a Java that can run Spark. `python -m tagnet_spark.engine.java` fetches one if none can."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.versions import OLDEST_JAVA, check_installation, newest_java

# Inside the Python environment, so it needs no root and goes when the environment does.
PREFIX = Path(sys.prefix) / "java"


def ensure_java() -> None:
    """Point Spark at the first usable Java of JAVA_HOME, PATH and the fetched one."""
    check_installation()
    unusable, newest = [], newest_java()
    for home in (os.environ.get("JAVA_HOME", ""), "", str(PREFIX / "lib" / "jvm")):
        program = shutil.which("java", path=Path(home, "bin") if home else None)
        if program is None:
            continue
        version = _major_version(program)
        if OLDEST_JAVA <= version <= (newest or version):
            # Spark falls back on PATH when this is empty.
            os.environ["JAVA_HOME"] = home
            return
        unusable.append(f"{program} is Java {version}" if version else f"{program} does not run")
    found = "; ".join(dict.fromkeys(unusable)) or "there is none in JAVA_HOME or on PATH"
    wanted = f"{OLDEST_JAVA} to {newest}" if newest else f"{OLDEST_JAVA} or later"
    raise InputError(
        f"Spark needs Java {wanted}, but {found}. Install it, or fetch a copy for this "
        f"Python environment with: {sys.executable} -m tagnet_spark.engine.java"
    )


def _major_version(program: str) -> int:
    """Zero if the program gives none. Java 8 calls itself 1.8."""
    answer = subprocess.run([program, "-version"], capture_output=True, text=True, check=False)
    version = re.search(r'version "(?:1\.)?(\d+)', answer.stderr)
    return int(version[1]) if version else 0


def _fetch() -> None:
    """Install conda-forge's OpenJDK. Rattler checks each download against its checksum."""
    import asyncio

    import rattler

    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(
            ["conda-forge"], [f"openjdk {OLDEST_JAVA}.*"], virtual_packages=machine
        )
        await rattler.install(records, PREFIX, show_progress=False)

    asyncio.run(install())


def main() -> None:
    try:
        check_installation()
    except InputError as error:
        sys.exit(str(error))
    try:
        ensure_java()
    except InputError:
        print(f"Fetching OpenJDK {OLDEST_JAVA} (about 200 MB) into {PREFIX}", file=sys.stderr)
        _fetch()
        ensure_java()


if __name__ == "__main__":
    main()
