"""Publishing, searching and reusing with frames."""

import os

import numpy
import pandas
import polars
import pytest

import graven


def loans(seed):
    rng = numpy.random.default_rng(seed)
    frame = pandas.DataFrame({"income": rng.normal(50, 10, 400), "debt": rng.normal(20, 5, 400)})
    return frame.assign(late=(2 * frame["debt"] > frame["income"] - 10).astype(int))


def publish():
    model = graven.fit(loans(0), "late", name="loans", trials=2)
    return graven.market.publish(model, data=loans(0), target="late", tags=["Finance"], description="Late <b>loans")


def test_a_published_model_is_found_and_reused(anywhere):
    offer, mine = publish(), loans(1)
    by_words = graven.market.search("late", tags=["finance"])
    assert [(hit.learnware, hit.model) for hit in by_words] == [(offer.learnware, "loans@1")]
    assert "Late &lt;b&gt;loans" in by_words._repr_html_()
    assert graven.market.search(data=mine, share_spec=True).method == "sketch+anchors"
    found = graven.market.search(data=polars.from_pandas(mine.drop(columns="late")), target=mine["late"])
    assert found.good_fit and found.island == offer.island and found[0].metrics["accuracy"] > 0.85
    model = graven.market.reuse(found[0], data=mine, target="late", name="mine")
    assert (model.ref, model.classes.tolist()) == ("mine@1", [0, 1])
    assert (model.predict(loans(2)) == loans(2)["late"]).mean() > 0.85


def test_someone_elses_market_gets_only_the_learnware(server, monkeypatch):
    monkeypatch.setenv("GRAVEN_MARKET_URL", server.url)
    monkeypatch.setenv("GRAVEN_MARKET_TOKEN", os.environ["GRAVEN_TOKEN"])
    monkeypatch.delenv("GRAVEN_URL")
    offer = publish()
    assert graven.market.reuse({offer.learnware: 1}).metadata["market"] == server.url
    monkeypatch.delenv("GRAVEN_MARKET_URL")
    assert graven.market.search("late") == []
    assert len(graven.market.search("late", market=server.url)) == 1
    graven.connect(url=server.url)
    assert graven.list_models() == []


def test_a_model_that_does_not_suit_its_table_is_rejected():
    model = graven.fit(loans(0), "late", trials=2)
    with pytest.raises(graven.RejectedError):
        graven.market.publish(model, loans(0).assign(late=1 - loans(0)["late"]), tags="finance", description="Wrong")
