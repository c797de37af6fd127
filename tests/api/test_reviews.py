"""Reviews: storing them, the ranking and the corrections that follow, and carrying them on."""

import concurrent.futures

import numpy as np
import pytest

from support.orders import encode_csv, make_orders, read_csv

TYPO_ROWS, WRONG_TOTAL_ROW = [5, 90], 30


def try_patch(api, job, *reviews):
    return api.request("PATCH", f"/v1/jobs/{job}/reviews", json={"reviews": reviews})


def patch(api, job, *reviews):
    return try_patch(api, job, *reviews).expect_status(200).json["counts"]


def get_reviews(api, job):
    return api.get(f"/v1/jobs/{job}/reviews").expect_status(200).json["reviews"]


def list_cells(api, job, **options):
    cells = api.get(f"/v1/jobs/{job}/cells", **options).expect_status(200).json["cells"]
    return {(cell["row"], cell["name"]): cell for cell in cells}


def list_rows_to_fix(api, job):
    return set(api.get_column(job, "row", to_fix=True))


def make_dirty_orders(seed=0):
    records = make_orders(seed=seed)
    for row in TYPO_ROWS:
        records[row]["city"] = "Lyno"
    records[WRONG_TOTAL_ROW]["total"] = 99999
    return records


def make_groups(count, seed):
    """Returns rows and their groups: 1 is a harmless distant one, and 2 a near one of outliers."""
    rng = np.random.default_rng(seed)
    groups = rng.choice(3, count, p=[0.95, 0.025, 0.025])
    offsets = np.zeros((3, 8))
    offsets[1, :4], offsets[2, 4:] = 5, 2
    scales = np.where(groups == 2, 0.5, 1)[:, None]
    return rng.normal(size=(count, 8)) * scales + offsets[groups], groups


@pytest.fixture
def orders_job(api):
    return api.run_job(encode_csv(make_dirty_orders()), "text/csv")["id"]


def test_reviews_merge_and_can_be_withdrawn(api, orders_job):
    ids = api.get_column(orders_job, "id")
    patch(api, orders_job, {"row": 7, "outlier": True, "cells": {"city": "Oslo"}},
          {"id": ids[3], "outlier": False})
    counts = patch(api, orders_job, {"row": 7, "cells": {"6": 41.5}})
    assert counts == {"rows": 2, "confirmed": 1, "dismissed": 1, "labels": 0, "cells": 2}
    saved = api.get(f"/v1/jobs/{orders_job}/reviews").json
    assert saved["reviews"] == [
        {"row": 3, "id": ids[3], "outlier": False},
        {"row": 7, "id": ids[7], "outlier": True, "cells": {"city": "Oslo", "weight": "41.5"}}]
    explanation = api.get(f"/v1/jobs/{orders_job}/rows/7").json
    assert (explanation["review"], explanation["reviewed_score"]) == (True, 1)
    assert read_csv(api.get(f"/v1/jobs/{orders_job}/scores", format="csv"))[3]["review"] == "false"

    assert patch(api, orders_job, {"row": 7, "cells": {"city": None}})["cells"] == 1
    patch(api, orders_job, {"row": 7, "outlier": None}, {"row": 3, "outlier": None})
    assert get_reviews(api, orders_job) == []
    assert np.array_equal(api.get_column(orders_job, "reviewed_score"), api.get_column(orders_job))
    api.request("PATCH", f"/v1/jobs/{orders_job}/reviews", json=saved).expect_status(200)
    assert api.get(f"/v1/jobs/{orders_job}/reviews").json == saved


def test_bad_entry_rejects_the_whole_call(api, orders_job):
    for entry, fragment in [
            ({"row": 600, "outlier": True}, "from 0 to 599"), ({"row": -1}, "from 0 to 599"),
            ({"row": "1"}, "integer"), ({"outlier": True}, "row or an id"), (7, "row or an id"),
            ({"id": "none", "outlier": True}, "no row has"), ({"row": 1, "id": "x"}, "not 'x'"),
            ({"row": 1, "outlier": 1}, "true, false or null"), ({"row": 1}, "at least one"),
            ({"row": 1, "outliers": True}, "'outliers'"), ({"row": 1, "label": "a"}, "no labels"),
            ({"row": 1, "cells": {"town": "a"}}, "'town'"), ({"row": 1, "cells": []}, "must map"),
            ({"row": 1, "cells": {"city": []}}, "city must be"),
            ({"row": 1, "cells": {"weight": "abc"}}, "'weight' takes a number"),
            ({"row": 1, "cells": {"weight": "inf"}}, "not 'inf'")]:
        try_patch(api, orders_job, {"row": 0, "outlier": True}, entry).expect_problem(
            400, "reviews[1]", fragment)
    api.request("PATCH", f"/v1/jobs/{orders_job}/reviews", json=[]).expect_problem(400, "array")
    try_patch(api, orders_job, {"row": 1, "cells": {"city": "a\0"}}).expect_problem(
        400, "a string contains")
    assert get_reviews(api, orders_job) == []


def test_concurrent_reviews_are_all_kept(start_server, store):
    first = start_server()
    second = start_server(database=first.settings["database"]) if store == "postgresql" else first
    job, clients = first.api.run_job(make_groups(100, 0)[0])["id"], [first.api, second.api]
    assert second.api.get_scores(job, unreviewed_only=True)["total"] == 100
    with concurrent.futures.ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda row: patch(clients[row % 2], job, {"row": row, "outlier": row < 9}),
                         range(24)))
    for client in clients:
        assert get_reviews(client, job) == [{"row": row, "outlier": row < 9} for row in range(24)]
        assert client.get_scores(job, unreviewed_only=True)["total"] == 76


def test_corrections_and_dismissals_change_the_lists(api, orders_job):
    typos = {(row, "city") for row in TYPO_ROWS}
    assert typos | {(WRONG_TOTAL_ROW, "total")} <= set(list_cells(api, orders_job))
    assert set(list_cells(api, orders_job, value="Lyno")) == typos
    alike = {"column": "city", "like_row": TYPO_ROWS[0]}
    assert set(list_cells(api, orders_job, **alike, expected="Lyon")) == typos
    assert not list_cells(api, orders_job, **alike, expected="Oslo")
    assert not list_cells(api, orders_job, column="city", like_row=10**6)
    api.get(f"/v1/jobs/{orders_job}/cells", like_row=0).expect_problem(400, "column")
    rows_to_fix = list_rows_to_fix(api, orders_job)
    confirmed, corrected = sorted(set(range(600)) - rows_to_fix)[:2]
    patch(api, orders_job, {"row": TYPO_ROWS[0], "outlier": False},
          {"row": WRONG_TOTAL_ROW, "cells": {"total": "12.50"}},
          {"row": corrected, "cells": {"city": "=Bern"}}, {"row": confirmed, "outlier": True})

    cells = list_cells(api, orders_job)
    assert not typos & set(cells)
    assert cells[WRONG_TOTAL_ROW, "total"]["suggested"] == "12.50"
    assert "a review corrects" in cells[corrected, "city"]["reason"]
    assert list_rows_to_fix(api, orders_job) == (
        rows_to_fix - set(TYPO_ROWS) | {confirmed, corrected})
    table = read_csv(api.get(f"/v1/jobs/{orders_job}/corrected", min_probability=1))
    assert (table[WRONG_TOTAL_ROW]["total"], table[corrected]["city"]) == ("12.50", "'=Bern")
    table = read_csv(api.get(f"/v1/jobs/{orders_job}/corrected"))
    assert [table[row]["city"] for row in TYPO_ROWS] == ["Lyno"] * 2

    patch(api, orders_job, {"row": TYPO_ROWS[0], "outlier": None})
    assert typos <= set(list_cells(api, orders_job))
    patch(api, orders_job, {"row": TYPO_ROWS[1], "cells": {"city": "Lyno"}})
    assert not typos & set(list_cells(api, orders_job))
    assert api.get_column(orders_job, "reviewed_score")[TYPO_ROWS].max() < 0.1

    api.publish_model(orders_job)
    new_orders = [{name: order[name] for name in reversed(order)} for order in make_dirty_orders(1)]
    new_orders[0]["city"] = "Olso"
    reply = api.post(f"/v1/models/{orders_job}/score", encode_csv(new_orders), explain=True)
    values = {cell["value"] for row in reply.json["rows"] for cell in row["cell_errors"]}
    assert "Olso" in values and "Lyno" not in values


def test_row_with_any_entry_is_reviewed(api, orders_job):
    patch(api, orders_job, {"row": 0, "cells": {"weight": ""}},
          {"row": 1, "cells": {"weight": "1,200.5"}}, {"row": 2, "outlier": True})
    assert api.get_column(orders_job, "row", unreviewed_only=True, limit=1).tolist() == [3]


def test_dismissed_value_does_not_flag_a_row(api, orders_job):
    patch(api, orders_job, {"row": TYPO_ROWS[0], "cells": {"city": "Lyno"}},
          {"row": WRONG_TOTAL_ROW, "cells": {"total": 99999}})
    accepted_rows = [*TYPO_ROWS, WRONG_TOTAL_ROW]
    assert not set(accepted_rows) & list_rows_to_fix(api, orders_job)
    rows = api.get_scores(orders_job, explain=True)["rows"]
    assert all("a review has accepted" in rows[row]["reason"] for row in accepted_rows)

    api.publish_model(orders_job, false_alarm_rate=0.03)
    new_orders = [make_dirty_orders()[row] for row in accepted_rows]
    new_orders += [new_orders[0] | {"weight": 1e6}, new_orders[0] | {"city": "Lyoon"}]
    rows = api.post(f"/v1/models/{orders_job}/score", encode_csv(new_orders),
                    explain=True).json["rows"]
    assert [row["outlier"] for row in rows] == [False, False, False, True, True]
    assert not any("Lyno" in row["reason"] or "99999" in row["reason"] for row in rows)


def test_accepted_rare_level_needs_no_report(api):
    records = make_orders()
    records[5]["city"] = records[90]["city"] = "Reykjavik"
    job = api.run_job(encode_csv(records), "text/csv", contamination=0.005)["id"]
    assert {5, 90} <= list_rows_to_fix(api, job) and not list_cells(api, job, value="Reykjavik")
    patch(api, job, {"row": 5, "cells": {"city": "Reykjavik"}})
    assert not {5, 90} & list_rows_to_fix(api, job)


def test_confirmed_typo_lifts_other_typos_and_not_its_neighbours(api, orders_job):
    patch(api, orders_job, {"row": TYPO_ROWS[0], "outlier": True})
    page = api.get_column(orders_job, "row", sort="reviewed_score", unreviewed_only=True, limit=2)
    assert set(page) == {TYPO_ROWS[1], WRONG_TOTAL_ROW}


def test_dismissed_typos_lower_only_those_of_their_column(api):
    records = make_orders()
    city_rows, product_row = range(10, 17), 40
    for index, row in enumerate(city_rows):
        city = records[row]["city"]
        records[row]["city"] = city[:2] + "qwxzjkf"[index] + city[3:]
    for row, record in enumerate(records):
        record["product"] = "hammre" if row == product_row else ["hammer", "wrench"][row % 2]
    job = api.run_job(encode_csv(records), "text/csv")["id"]
    assert set(api.get_column(job, "row", sort="score", limit=8)) == {*city_rows, product_row}
    patch(api, job, *({"row": row, "outlier": False} for row in city_rows[:5]))
    page = api.get_column(job, "row", sort="reviewed_score", unreviewed_only=True, limit=10)
    assert page[0] == product_row and not set(page) & set(city_rows)


def test_clear_outliers_stay_ahead_of_typical_rows(api):
    records = make_dirty_orders()
    records[50]["price"], records[60]["price"] = "cheap", 50_000
    job = api.run_job(encode_csv(records), "text/csv")["id"]
    patch(api, job, {"row": 60, "outlier": True})
    page = api.get_column(job, "row", sort="reviewed_score", unreviewed_only=True, limit=4)
    assert set(page) == {*TYPO_ROWS, WRONG_TOTAL_ROW, 50}


def test_page_spans_several_groups_until_outliers_are_confirmed(api):
    """Each of the groups 1 to 3 deviates in its own two columns, and group 1 the most."""
    matrix = np.random.default_rng(0).uniform(-1, 1, (1500, 8))
    groups = np.repeat([1, 2, 3, 0], [20, 20, 20, 1440])
    matrix[:60] /= 2
    for group, distance in (1, 2.2), (2, 1.6), (3, 1.6):
        matrix[groups == group, 2 * group:2 * group + 2] += distance
    job = api.run_job(matrix)["id"]

    def get_page(sort):
        return api.get_column(job, "row", sort=sort, unreviewed_only=True, limit=10)

    first_page = get_page("score")
    assert set(groups[first_page]) == {1}
    patch(api, job, {"row": 1499, "outlier": False})
    assert set(groups[get_page("reviewed_score")]) >= {1, 2, 3}
    patch(api, job, *({"row": row, "outlier": True} for row in first_page.tolist()))
    assert set(groups[get_page("reviewed_score")]) == {1}


@pytest.mark.parametrize("shape", [(20, 16), (20 * 16,)], ids=["images", "flattened"])
def test_ranking_learns_the_orientation_of_a_texture(api, shape):
    """Each image has stripes of random brightness, which are vertical in the first half."""
    rng = np.random.default_rng(0)
    stripes = np.repeat(rng.uniform(0, 60, (400, 10)), 2, axis=1)
    images = np.broadcast_to(stripes[:, :, None], (400, 20, 16)).copy()
    images[:200] = stripes[:200, None, :16]
    images[:, :, 8:] += 100
    job = api.run_job(images.reshape(-1, *shape))["id"]
    patch(api, job, *({"row": row, "outlier": row < 200} for row in range(195, 205)))
    page = api.get_column(job, "row", sort="reviewed_score", unreviewed_only=True, limit=100)
    assert (page < 200).mean() >= 0.95


def test_first_review_ranks_images_by_their_gradients(api):
    """Each image is horizontally blurred noise. The first 8 are transposed, with less contrast.
    Image 8 has typical gradients, but is a clear outlier by its brightness."""
    noise = np.random.default_rng(0).normal(0, 10, (400, 40, 40))
    images = sum(np.roll(noise, shift, axis=2) for shift in range(4))
    images[:8] = images[:8].transpose(0, 2, 1) / 1.5
    images += 128
    images[8] *= 20
    job = api.run_job(images)["id"]
    patch(api, job, {"row": 399, "outlier": False})
    page = api.get_column(job, "row", sort="reviewed_score", limit=9)
    assert set(page) == set(range(9))


def test_reviewed_label_overrides_a_label_issue(api):
    points = np.random.default_rng(0).normal(size=(300, 3)) + 9 * np.eye(3)[np.arange(300) % 2]
    records = [{"x": x, "y": y, "z": z, "kind": "ab"[row % 2]}
               for row, (x, y, z) in enumerate(points.round(2))]
    records[0]["kind"] = records[2]["kind"] = "b"
    records[4]["y"] = 900
    dataset = api.upload_dataset(encode_csv(records), "text/csv", label_column="kind")
    job = api.wait_for_job(api.submit_job(dataset["id"])["id"])["id"]
    assert {0, 2} <= list_rows_to_fix(api, job) and (4, "y") in list_cells(api, job)
    assert api.get_column(job, "row", label_issue="any").tolist() == [0, 2]
    patch(api, job, {"row": 0, "label": "a"}, {"row": 2, "cells": {"kind": "b"}})
    assert get_reviews(api, job) == [{"row": 0, "label": "a"}, {"row": 2, "label": "b"}]
    assert {0, 2} & list_rows_to_fix(api, job) == {0}
    assert api.get_column(job, "row", wrong_labels_only=True).tolist() == [0]
    assert api.get_scores(job)["rows"][2]["suggested_label"] == "b"
    table = read_csv(api.get(f"/v1/jobs/{job}/corrected"))
    assert (table[0]["kind"], table[2]["kind"]) == ("a", "b")

    patch(api, job, {"row": 2, "outlier": None}, {"row": 2, "outlier": False})
    assert {0, 2} & list_rows_to_fix(api, job) == {0}
    assert api.get_column(job, "row", wrong_labels_only=True).tolist() == [0]


def test_ranking_learns_despite_a_mistake(api):
    matrix, groups = make_groups(1500, 1)
    job = api.run_job(matrix)["id"]
    before = [(row["score"], row["outlier"]) for row in api.get_scores(job)["rows"]]
    harmless, outliers = (np.flatnonzero(groups == group).tolist() for group in (1, 2))

    def count_outliers_after(answers):
        patch(api, job, *({"row": row, "outlier": answer} for row, answer in answers.items()))
        page = api.get_column(job, "row", sort="reviewed_score", unreviewed_only=True, limit=20)
        return (groups[page] == 2).sum()

    assert count_outliers_after(dict.fromkeys(harmless[:5], False)
                                | dict.fromkeys(outliers[:5], True)) >= 18
    assert count_outliers_after({outliers[5]: False}) >= 14  # one of six is a mistake
    assert (groups[api.get_column(job, "row", sort="score", limit=20)] == 2).sum() <= 2
    assert [(row["score"], row["outlier"]) for row in api.get_scores(job)["rows"]] == before

    order = np.random.default_rng(0).permutation(len(matrix))
    shuffled = api.run_job(matrix[order], reviews_from=job)["id"]
    assert api.get_column(shuffled, "reviewed_score") == pytest.approx(
        api.get_column(job, "reviewed_score")[order], abs=0.01)


def test_reviews_from_matches_ids_and_values(api, orders_job):
    records = make_dirty_orders()
    patch(api, orders_job, *({"row": row, "outlier": False} for row in range(1, 6)),
          {"row": 6, "cells": {"weight": "50"}})
    records[1]["weight"] += 1
    records[2]["order"] = "A-0-99999"
    records[4]["price"] = f"{records[4]['price']:.3f}"
    del records[3]
    reordered = [{name: record[name] for name in sorted(record)} for record in reversed(records)]
    dataset = api.upload_dataset(encode_csv(reordered), "text/csv")["id"]
    job = api.submit_job(dataset, reviews_from=orders_job)["id"]
    api.delete(f"/v1/jobs/{orders_job}").expect_status(204)
    assert api.wait_for_job(job)["params"]["reviews_from"] == orders_job
    assert get_reviews(api, job) == [
        {"row": 593, "id": records[5]["order"], "cells": {"weight": "50"}},
        {"row": 594, "id": records[4]["order"], "outlier": False},
        {"row": 595, "id": records[3]["order"], "outlier": False}]
    assert not list_cells(api, job, value="Lyno")
    api.post("/v1/jobs", json={"dataset": dataset, "reviews_from": orders_job}).expect_problem(
        404, "reviews_from")


def test_reviews_from_compares_the_shared_columns(api, orders_job):
    patch(api, orders_job, {"row": 1, "outlier": True}, {"row": 2, "outlier": False},
          {"row": 3, "cells": {"weight": 50}})

    def run_next_job(records, previous_job=orders_job):
        job = api.run_job(encode_csv(records), "text/csv", reviews_from=previous_job)
        messages = [warning["message"] for warning in job["result"]["warnings"]
                    if warning["code"] == "reviews_dropped"]
        return job["id"], [entry["row"] for entry in get_reviews(api, job["id"])], "".join(messages)

    records = [record | {"batch": "second"} for record in reversed(make_dirty_orders())]
    job, rows, message = run_next_job(records)
    assert (rows, message) == ([596, 597, 598], "")
    for record in records:
        record["mass"] = record.pop("weight")
    records[597]["price"] += 1
    _, rows, message = run_next_job(records, job)
    assert rows == [598] and "1 of 3 reviews and dropped 2" in message
    _, rows, message = run_next_job([{"order": record["order"], "size": index % 7, "x": index % 5}
                                     for index, record in enumerate(records)])
    assert rows == [] and "lacks at least half" in message


def test_reviews_from_requires_the_same_owner(start_server):
    server = start_server(auth="gateway", auth_header="X-User")
    ann, bob = (server.create_client(headers={"X-User": name}) for name in ("ann", "bob"))
    matrix = make_groups(50, 0)[0]
    bob.post("/v1/detect", matrix, reviews_from=ann.run_job(matrix)["id"]).expect_problem(404)


def test_model_keeps_the_reviews_and_its_false_alarm_rate(api):
    matrix, groups = make_groups(2000, 2)
    job = api.run_job(matrix)["id"]
    top_rows = api.get_column(job, "row", sort="score", limit=200).tolist()
    reviewed = set(top_rows) | set(np.flatnonzero(groups == 2).tolist())
    patch(api, job, *({"row": row, "outlier": bool(groups[row] == 2)} for row in reviewed))
    model = api.publish_model(job, false_alarm_rate=0.03)
    assert model["reviewed_rows"] == len(reviewed)
    assert model["least_p_value"] == pytest.approx(1 / ((groups != 2).sum() + 1))
    api.request("PUT", f"/v1/models/copy-{job}", api.get(f"/v1/models/{job}/export").body)

    new_matrix, new_groups = make_groups(3000, 3)
    new_matrix[0, 0] = 1000
    rows = api.post(f"/v1/models/copy-{job}/score", new_matrix, explain=True).json["rows"]
    is_flagged = np.array([row["outlier"] for row in rows])
    assert is_flagged[0]
    assert is_flagged[new_groups == 2].mean() > 0.9
    assert is_flagged[new_groups == 1].mean() < 0.2
    assert 0.015 < is_flagged[new_groups != 2].mean() < 0.045
    assert any("reviews have confirmed" in row["reason"] for row in rows)


def test_publishing_needs_rows_that_are_not_confirmed(api):
    job = api.run_job(make_groups(10, 0)[0])["id"]
    patch(api, job, *({"row": row, "outlier": True} for row in range(10)))
    api.request("PUT", "/v1/models/empty", json={"job": job}).expect_problem(409, "confirmed")
