"""Helpers for the upload format tests."""

import numpy as np

from support.orders import read_csv


def get_stored_rows(api, dataset):
    """Returns all rows of a small dataset."""
    row_indices = ",".join(map(str, range(dataset["rows"])))
    return api.get(f"/v1/datasets/{dataset['id']}/rows",
                   rows=row_indices).expect_status(200).json["rows"]


def get_stored_column(api, dataset, name):
    return [row["values"][dataset["columns"].index(name)] for row in get_stored_rows(api, dataset)]


def get_schema(dataset):
    return {column["name"]: column for column in dataset["schema"]}


def get_values_and_ids(api, dataset):
    """Returns a small dataset's values, with NaN for null, and its ids."""
    rows = get_stored_rows(api, dataset)
    return np.array([row["values"] for row in rows], dtype=float), [row["id"] for row in rows]


def assert_dataset_equals(api, dataset, values, ids=None, **description):
    actual, actual_ids = get_values_and_ids(api, dataset)
    np.testing.assert_array_equal(actual, np.asarray(values, dtype=float), strict=True)
    assert actual_ids == [str(item) for item in (range(len(actual)) if ids is None else ids)]
    assert {key: dataset[key] for key in description} == description


def encode_form(*files, **fields):
    """Returns the body and content type of a multipart form. Each file is (name, bytes)."""
    parts = [(f'name="file"; filename="{name}"\r\nContent-Type: application/vnd.ms-excel', body)
             for name, body in files]
    parts += [(f'name="{name}"', value.encode()) for name, value in fields.items()]
    body = b"".join(b"--cut\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n"
                    % (header.encode(), content) for header, content in parts)
    return body + b"--cut--\r\n", "multipart/form-data; boundary=cut"


def run_upload(api, body, **options):
    """Returns the dataset's description, scored rows and corrected file, to compare two formats."""
    dataset = api.upload_dataset(body, **options)
    job = api.wait_for_job(api.submit_job(dataset["id"])["id"])["id"]
    keys = ["rows", "columns", "schema", "id_column", "label_column", "classes"]
    return ({key: dataset[key] for key in keys}, api.get_scores(job, explain="true")["rows"],
            read_csv(api.get(f"/v1/jobs/{job}/corrected")))


def assert_routes_agree(api, *bodies):
    """Asserts that detection and both scoring routes give the same rows for each of `bodies`."""
    jobs = [api.wait_for_job(api.post("/v1/detect", body).json["id"])["id"] for body in bodies]
    model = f"/v1/models/of-{jobs[0]}"
    api.request("PUT", model, json={"job": jobs[0]}).expect_status(201)
    results = [[api.get_scores(job, explain="true")["rows"],
                *(api.post(f"{path}/score", body, explain="true").expect_status(200).json["rows"]
                  for path in (f"/v1/jobs/{jobs[0]}", model))]
               for job, body in zip(jobs, bodies, strict=True)]
    assert results == [results[0]] * len(bodies)
