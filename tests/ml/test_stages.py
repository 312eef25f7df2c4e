import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import SparseVector, Vectors

import tagnet_spark
from tagnet_spark.ml import ECA, Recommender
from tests.eca.tables import assert_same_model, mixed


def saved_and_loaded(stage, path):
    stage.save(str(path))
    names = (file.name for file in path.rglob("part-*"))
    assert all(name.endswith((".txt", ".parquet")) for name in names)
    return type(stage).load(str(path))


def test_eca_in_a_saved_pipeline_equals_the_estimator_in_memory(spark, tmp_path):
    values, labels = mixed(0)
    values[::2, 10:] += 1  # so that the assembler makes both sparse and dense vectors
    names = [f"x{column}" for column in range(values.shape[1])]
    rows = [(at, str(labels[at]), *row) for at, row in enumerate(values.tolist())]
    frame = spark.createDataFrame(rows, ["id", "class", *names])
    assembler = VectorAssembler(inputCols=names, outputCol="features")
    pipeline = Pipeline(stages=[assembler, ECA(nComponents=4, labelCol="class")])

    fitted = saved_and_loaded(pipeline, tmp_path / "pipeline").fit(frame)
    model = saved_and_loaded(fitted, tmp_path / "model")
    found = sorted(model.transform(frame).select("id", "features", "reduced").collect())

    expected = tagnet_spark.ECA(4).fit(values, labels)
    assert {isinstance(row.features, SparseVector) for row in found} == {True, False}
    assert_same_model(model.stages[1].fitted, expected.model_)
    assert_allclose([row.reduced.toArray() for row in found], expected.transform(values), atol=1e-7)


@pytest.mark.parametrize(
    ("vector", "label", "cause"),
    [
        ([1.0], 1.0, "features, where"),
        ([1.0, np.nan], 1.0, "NaN"),
        ([1.0, 0.0], None, "label is null"),
    ],
)
def test_eca_names_the_cause_of_bad_input(spark, vector, label, cause):
    rows = [(Vectors.dense([0.0, 1.0]), 0.0), (Vectors.dense(vector), label)]
    with pytest.raises(tagnet_spark.InputError, match=cause):
        ECA().fit(spark.createDataFrame(rows, ["features", "label"]))


def test_a_misspelt_parameter_is_refused(spark):
    with pytest.raises(tagnet_spark.InputError, match="no parameter 'n_components'"):
        ECA(n_components=3)


def test_the_recommender_in_a_saved_pipeline_gives_each_row_its_list(spark, tmp_path):
    saved = {(1, "ML"): "ab", (2, "learning"): "abcd", (3, "ai"): "acd"}
    posts = [(user, doc, tag) for (user, tag), docs in saved.items() for doc in docs]
    frame = spark.createDataFrame(posts, ["who", "what", "tag"])
    asked = spark.createDataFrame([(1, " ml "), (1, "other"), (9, None)], ["who", "tag"])
    recommender = Recommender(userCol="who", itemCol="what", method="tag", top=5)

    def lists(model):
        rows = model.transform(asked).collect()
        assert rows[0].__fields__ == ["who", "tag", "recommendations"]
        return {row.tag: [entry.doc for entry in row.recommendations] for row in rows}

    fitted = saved_and_loaded(Pipeline(stages=[recommender]), tmp_path / "pipeline").fit(frame)
    model = saved_and_loaded(fitted, tmp_path / "model")
    assert isinstance(model, PipelineModel)
    assert lists(model) == {" ml ": ["c", "d"], "other": [], None: []}

    (excluded := tmp_path / "excluded.csv").write_text("doc,user\nd,1\n")
    changes = {recommender.method: "user", recommender.exclude: str(excluded)}
    by_user = recommender.fit(frame, changes)
    assert lists(by_user) == {" ml ": ["c"], "other": ["c"], None: []}
