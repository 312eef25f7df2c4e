"""Opening a remote store through Arrow, with the mounts and credentials that Hadoop is given.

Spark has no public call that writes, renames or deletes one named file. So tagnet reads the same
settings as Hadoop's clients do, and hands them to Arrow's.
"""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
from pyarrow import fs

from tagnet_spark.core.errors import InputError

Options = tuple[tuple[str, str], ...]
"""Arguments for the constructor of a file system."""

_SPARK_PREFIX = "spark.hadoop."
_S3_OPTIONS = {
    "access.key": "access_key",
    "secret.key": "secret_key",
    "session.token": "session_token",
    "assumed.role.arn": "role_arn",
    "endpoint": "endpoint_override",
    "endpoint.region": "region",
}
_AZURE_OPTIONS = {"account.key": "account_key", "sas.fixed.token": "sas_token"}


def hadoop_settings(session: Mapping[str, str]) -> dict[str, str]:
    """Those of this machine's configuration files, overridden by a Spark session's."""
    found: dict[str, str] = {}
    for site in _configuration_file("HADOOP_CONF_DIR", "core-site.xml"):
        for entry in ElementTree.parse(site).iter("property"):
            found[entry.findtext("name", "").strip()] = entry.findtext("value", "").strip()
    for defaults in _configuration_file("SPARK_CONF_DIR", "spark-defaults.conf"):
        lines = re.findall(r"(?m)^spark\.hadoop\.([^\s=]+)[ \t=]+(\S+)", defaults.read_text())
        found |= dict(lines)
    return found | {key.removeprefix(_SPARK_PREFIX): value for key, value in session.items()}


def _configuration_file(variable: str, name: str) -> list[Path]:
    return list(Path(os.environ[variable]).glob(name)) if variable in os.environ else []


def mount_target(root: str, path: str, hadoop: Mapping[str, str]) -> str | None:
    """The address that `hdfs:/x` or a viewfs path stands for, if the settings tell."""
    scheme, _, host = root.partition("://")
    default = hadoop.get("fs.defaultFS", "").rstrip("/")
    if not host and default.startswith(f"{scheme.rstrip(':')}://") and default != root:
        return default + path
    if scheme.rstrip(":") != "viewfs":
        return None
    table = f"fs.viewfs.mounttable.{host or 'default'}"
    for mount in (path, *map(str, Path(path).parents)):
        if target := hadoop.get(f"{table}.link.{mount}"):
            return target.rstrip("/") + path.removeprefix(mount)
    fallback = hadoop.get(f"{table}.linkFallback")
    return fallback and fallback.rstrip("/") + path


def options_for(root: str, hadoop: Mapping[str, str]) -> Options:
    scheme, _, host = root.partition("://")
    options: dict[str, str | None] = {}
    if scheme.startswith("s3") and "@" not in host:
        for key, name in _S3_OPTIONS.items():
            options[name] = hadoop.get(f"fs.s3a.bucket.{host}.{key}", hadoop.get(f"fs.s3a.{key}"))
        if hadoop.get("fs.s3a.connection.ssl.enabled") == "false":
            options["scheme"] = "http"
    elif scheme.startswith("abfs"):
        account = host.rpartition("@")[2]
        for key, name in _AZURE_OPTIONS.items():
            options[name] = hadoop.get(f"fs.azure.{key}.{account}", hadoop.get(f"fs.azure.{key}"))
    elif scheme in ("hdfs", "viewfs"):
        options |= {key: value for key, value in hadoop.items() if key.startswith(("dfs.", "fs."))}
    return tuple((name, value) for name, value in options.items() if value)


@cache
def open_root(root: str, options: Options) -> tuple[fs.FileSystem, str]:
    """The file system of `scheme://host`, and what it puts before a path, such as the bucket."""
    scheme, _, host = root.partition("://")
    try:
        if not root:
            return fs.LocalFileSystem(), ""
        if options and scheme.startswith("s3"):
            return _open_s3(host, dict(options)), host
        if options and scheme.startswith("abfs"):
            container, _, account = host.partition("@")
            return fs.AzureFileSystem(account.partition(".")[0], **dict(options)), container
        if options or root == "hdfs:":
            name_node = root if host else "default"
            return fs.HadoopFileSystem(name_node, port=0, extra_conf=dict(options)), ""
        filesystem, prefix = fs.FileSystem.from_uri(re.sub(r"^s3[an]:", "s3:", root))
    except (pa.ArrowInvalid, OSError) as error:
        raise InputError(
            f"{root}/: cannot open this file system ({error}); "
            "if it is mounted on every machine, give the mount's path"
        ) from error
    return filesystem, prefix.rstrip("/")


def _open_s3(bucket: str, options: dict[str, str]) -> fs.FileSystem:
    if endpoint := os.environ.get("AWS_ENDPOINT_URL"):
        options.setdefault("endpoint_override", endpoint)
    if not {"endpoint_override", "region"} & options.keys():
        options["region"] = fs.resolve_s3_region(bucket)
    return fs.S3FileSystem(**options)
