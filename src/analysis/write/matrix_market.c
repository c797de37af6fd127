#include "analysis/write/matrix_market.h"

#include "formats/number.h"

typedef struct matrix_market_writer {
    const rgraph_result *result;
    bool started;
    size_t row;
    uint64_t term;
} matrix_market_writer;

/* The format's indices are 1-based. A weight is printed as a double, which is how it is parsed. */
static bool write_next(void *state, GString *out)
{
    matrix_market_writer *writer = state;
    const rgraph_graph *graph = &writer->result->graph;
    size_t rows = writer->result->rows;
    uint64_t term_count = graph->start[rows];

    if (!writer->started) {
        writer->started = true;
        g_string_append(out, "%%MatrixMarket matrix coordinate real general\n");
        g_string_append_printf(out, "%zu %zu %" G_GUINT64_FORMAT "\n", rows, rows, term_count);
        return term_count > 0;
    }
    while (graph->start[writer->row + 1] <= writer->term)
        writer->row++;
    rgraph_term term = graph->terms[writer->term++];
    number_append_count(out, writer->row + 1);
    g_string_append_c(out, ' ');
    number_append_count(out, term.row + 1);
    g_string_append_c(out, ' ');
    number_append(out, term.weight);
    g_string_append_c(out, '\n');
    return writer->term < term_count;
}

stream *matrix_market_create_stream(const rgraph_result *result)
{
    matrix_market_writer *writer = g_new0(matrix_market_writer, 1);
    writer->result = result;
    return stream_new("text/plain; charset=utf-8", write_next, writer);
}
