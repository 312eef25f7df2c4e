import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.ingest.files import describe_files
from tagnet_spark.store.manifest import Counts
from tagnet_spark.store.publishing import Draft
from tagnet_spark.workflows.audit.folder import AuditFolder, AuditSummary
from tagnet_spark.workflows.audit.verdicts import Journal, Verdict


def publish(audit):
    result = audit.new_result()
    for table in ("good_documents", "spammers"):
        with (result / table / "part-00000.parquet").create() as file:
            pq.write_table(pa.table({"id": ["7"]}), file)
    counts = Counts(**dict.fromkeys(Counts.model_fields, 1))
    numbers = dict.fromkeys(AuditSummary.model_fields, 1)
    stages = dict.fromkeys(("read", "questionable", "good"), counts)
    audit.publish(Draft(result), AuditSummary(**numbers | stages | {"result": result.name}))
    return result


def test_a_new_result_changes_what_nightly_fingerprints_and_a_lookup_does_not(tmp_path):
    audit = AuditFolder(Location.of(tmp_path))
    publish(audit)
    files = describe_files(str(tmp_path))
    Journal(audit.journal).add("7", Verdict.GOOD)
    assert describe_files(str(tmp_path)) == files
    publish(audit)
    assert describe_files(str(tmp_path)) != files


def test_only_old_results_are_deleted(tmp_path):
    audit = AuditFolder(Location.of(tmp_path))
    (tmp_path / "result-notes").write_text("mine")
    results = [publish(audit) for _ in range(3)]
    assert [result.exists() for result in results] == [False, True, True]
    assert (tmp_path / "result-notes").exists()


def test_a_damaged_audit_is_refused(tmp_path):
    audit = AuditFolder(Location.of(tmp_path))
    (publish(audit) / "spammers").delete()
    with pytest.raises(InputError, match="spammers: missing"):
        audit.check()
    audit.pointer.write_json(audit.pointer.read_json() | {"format_version": 2})
    with pytest.raises(InputError, match="newer tagnet"):
        audit.check()
