// The members of API responses that the dashboard reads. openapi.json has the full schemas.

/**
 * @typedef {object} Service
 * @property {"none" | "keys" | "gateway"} auth
 * @property {string | null} name
 * @property {string | null} embedding_model
 * @property {{body_bytes: number}} limits
 */

/**
 * The metadata needed to render the rows of a dataset or of a scoring request.
 * @typedef {object} Layout
 * @property {number} cols
 * @property {string[] | null} columns
 * @property {number[] | null} image_shape Height, width and optionally channels.
 * @property {boolean} has_ids
 * @property {string | null} [id_column]
 * @property {string} [dtype]
 * @property {string} [format]
 * @property {string} [id] Of a dataset.
 * @property {boolean} [photographs]
 * @property {number[]} [value_range] The values of black and white.
 * @property {Column[] | null} [schema]
 * @property {boolean} [hasAllColumns] Set by the page if `columns` are not only the features.
 * @property {number[]} [hiddenColumns] Set by the page: omitted from a table unless marked.
 */

/**
 * @typedef {object} DatasetMetadata
 * @property {string} id
 * @property {string | null} name
 * @property {number} rows
 * @property {number} bytes
 * @property {string} format
 * @property {Record<string, string>} options
 * @property {Column[] | null} schema
 * @property {string[]} ignored_columns
 * @property {number} [classes]
 * @property {{name: string, rows: number}[]} [splits]
 * @property {number} skipped_lines
 * @property {number} [skipped_files]
 * @property {string[]} [skipped_paths]
 * @property {string} [sheet]
 * @property {string[]} [sheets]
 * @property {number} dropped_rows
 * @property {number} filled_values
 * @property {string} created_at
 */

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} type
 * @property {"feature" | "id" | "label" | "ignored"} role
 * @property {number} missing
 * @property {number} [invalid]
 * @property {number} [levels]
 * @property {string} [reason]
 */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} dataset
 * @property {string | null} dataset_name
 * @property {"queued" | "running" | "succeeded" | "failed" | "canceled"} status
 * @property {import("./transport.js").Query & {ignore_columns?: string[]}} params
 * @property {{phase: string, fraction: number, eta_seconds: number | null}} progress
 * @property {string} created_at
 * @property {string | null} started_at
 * @property {string | null} finished_at
 * @property {Problem | null} error
 * @property {Result | null} result
 */

/**
 * @typedef {object} Result
 * @property {number} rows
 * @property {number} scored
 * @property {number} outliers
 * @property {number} threshold
 * @property {number} duplicates
 * @property {number} [leaked]
 * @property {number} [cell_errors]
 * @property {number[]} [cluster_sizes]
 * @property {number} [wrong_labels]
 * @property {{label: string, suggested_label: string, rows: number}[]} [confusions]
 * @property {LabelCounts} [labels]
 * @property {Record<string, number>} [issues]
 * @property {Warning[]} warnings
 * @property {{rows: number, optimal_share: number} | null} audit
 */

/**
 * @typedef {object} LabelCounts
 * @property {number} labelled
 * @property {number | null} agreement
 * @property {number} no_class
 * @property {number} conflicts
 */

/**
 * @typedef {object} Score
 * @property {number} row
 * @property {string} id
 * @property {number | null} score
 * @property {boolean} outlier
 * @property {number | null} [rank]
 * @property {string} [reason]
 * @property {string | number | null} [reason_column]
 * @property {number | null} [duplicate_of]
 * @property {number | null} [cluster]
 * @property {string} [no_cluster]
 * @property {string | null} [label]
 * @property {string | null} [suggested_label]
 * @property {number | null} [label_score]
 * @property {"wrong" | "no_class" | "conflict" | null} [label_issue]
 * @property {string[]} [issues]
 * @property {number | null} [p_value]
 * @property {CellError[]} [cell_errors]
 * @property {string | null} [split]
 * @property {boolean} [leaked]
 * @property {string | null} [duplicate_of_id]
 * @property {boolean | null} [review]
 */

/**
 * @typedef {object} CellError
 * @property {number} row
 * @property {number} column
 * @property {string} value
 * @property {string | null} suggested
 * @property {string | null} expected
 * @property {string} kind
 * @property {number[]} alternative_columns
 * @property {string} reason
 */

/**
 * @typedef {object} Review
 * @property {number} row
 * @property {boolean | null} [outlier]
 * @property {string | null} [label]
 * @property {Record<string, string | null>} [cells]
 */

/**
 * @typedef {object} ExplanationDetails
 * @property {Record<string, number | null>} evidence
 * @property {Neighbour[]} represented_by
 * @property {number} represented_by_total
 * @property {Neighbour[]} used_by
 * @property {number} used_by_total
 * @property {Neighbour[]} copies
 * @property {number} copies_total
 * @property {Deviation[]} deviations
 */

/**
 * @typedef {object} Deviation
 * @property {number} column
 * @property {Cell} value
 * @property {Cell} expected
 * @property {Cell} typical
 * @property {number | null} departure
 */

/**
 * @typedef {object} Version
 * @property {number} version
 * @property {string} published_at
 * @property {string | null} job
 * @property {string | null} dataset_name
 * @property {number} rows
 * @property {number} cols
 * @property {number} false_alarm_rate
 * @property {string[]} [ignore_columns]
 * @property {number} [reviewed_rows]
 * @property {unknown} [embedding_model]
 * @property {Warning[]} [warnings]
 */

/**
 * @typedef {object} Batch
 * @property {number} rows
 * @property {number} flagged
 * @property {number} expected
 * @property {boolean} drift
 * @property {boolean} passed
 * @property {{code: string, column: number | null, message: string}[]} failures
 * @property {{name: string | null}[]} columns
 * @property {number} columns_total
 */

/** @typedef {Layout & DatasetMetadata} Dataset */
/** @typedef {{name: string, versions: Version[], schema: Column[] | null}} ModelMetadata */
/** @typedef {Version & Omit<Layout, "has_ids"> & ModelMetadata} Model */
/** @typedef {{name: string, value?: string, start: number, end: number}} Mention */
/** @typedef {{code: string, message: string, parameters?: Mention[]}} Warning */
/** @typedef {Score & ExplanationDetails} Explanation */
/** @typedef {{row: number, id?: string}} RowRef */
/** @typedef {RowRef & {weight?: number, score: number | null}} Neighbour */
/** @typedef {number | string | null} Cell */
/** @typedef {RowRef & {values: Cell[], filled?: number[], label?: string | null}} Row */
/** @typedef {{listedCell?: CellError, listedReview?: Review}} Listing Set by the page. */
/** @typedef {Score & Row & Listing} Entry A score requested with `values`. */
/** @typedef {{columns?: string[], pictures?: string[]}} ScoreExtras */
/** @typedef {{total: number, threshold: number, rows: Entry[]} & ScoreExtras} Scores */
/** @typedef {{column: number, kind: string, total: number}} CellCount */
/** @typedef {{counts: {rows: number, labels: number}}} ReviewCounts */
/** @typedef {Scores & {version: number, batch: Batch, warnings?: Warning[]}} ModelScores */
/** @typedef {{counts: number[]}} Histogram */

/**
 * @typedef {object} Problem
 * @property {number} status
 * @property {string} title
 * @property {string} detail
 * @property {string} [type]
 * @property {Mention[]} [parameters]
 */

export {};
