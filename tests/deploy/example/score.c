/* Scores one row with a model that the service has exported: score FILE CELL...
 * A cell is a number, the name of a category's level, or empty if it is missing. */
#include <math.h>
#include <rgraph/rgraph.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FALSE_ALARM_RATE 0.01

static void *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    long end = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    void *bytes = end > 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)end) : NULL;
    *size = bytes ? fread(bytes, 1, (size_t)end, file) : 0;
    fclose(file);
    return bytes;
}

/* A level that the model has not seen gets the index past the last. */
static double read_cell(const rgraph_table *table, size_t col, const char *text)
{
    if (!*text)
        return NAN;
    const rgraph_column *column = table->columns ? &table->columns[col] : NULL;
    if (!column || column->type != RGRAPH_COLUMN_CATEGORY || !column->levels)
        return strtod(text, NULL);
    uint32_t level = 0;
    while (level < column->level_count && strcmp(column->levels[level], text) != 0)
        level++;
    return level;
}

static rgraph_status print_score(const rgraph_model *model, char **cells, size_t count)
{
    const rgraph_table *table = rgraph_model_table(model);
    if (count != table->matrix.cols)
        return RGRAPH_BAD_ARGUMENT;
    double *values = malloc(count * sizeof *values), score = NAN;
    if (!values)
        return RGRAPH_OUT_OF_MEMORY;
    for (size_t col = 0; col < count; col++)
        values[col] = read_cell(table, col, cells[col]);

    rgraph_matrix row = {.dtype = RGRAPH_FLOAT64, .rows = 1, .cols = count, .values = values};
    rgraph_status status = rgraph_model_score(model, &row, &score, NULL);
    if (status == RGRAPH_OK)
        printf("%.6f %s\n", score,
               score > rgraph_model_threshold(model, FALSE_ALARM_RATE) ? "outlier" : "ordinary");
    free(values);
    return status;
}

int main(int count, char **arguments)
{
    size_t size = 0;
    void *bytes = count > 2 ? read_file(arguments[1], &size) : NULL;
    if (!bytes) {
        fputs("Usage: score FILE CELL..., where FILE is an exported model\n", stderr);
        return 2;
    }
    rgraph_model *model = NULL;
    rgraph_status status = rgraph_model_load(bytes, size, &model);
    if (status == RGRAPH_OK)
        status = print_score(model, arguments + 2, (size_t)count - 2);
    if (status != RGRAPH_OK)
        fprintf(stderr, "%s\n", rgraph_status_message(status));
    rgraph_model_free(model);
    free(bytes);
    return status != RGRAPH_OK;
}
