/* Finds the one row that leaves the plane on which the others lie. */
#include <math.h>
#include <rgraph/rgraph.h>
#include <stdio.h>

enum {
    ROWS = 200,
    COLS = 6,
};

int main(void)
{
    static double values[ROWS][COLS];
    for (int row = 0; row < ROWS; row++)
        for (int col = 0; col < COLS; col++)
            values[row][col] = sin(row + col);
    values[42][0] += 3;

    rgraph_matrix matrix = {.dtype = RGRAPH_FLOAT64, .rows = ROWS, .cols = COLS, .values = values};
    rgraph_params params = rgraph_default_params();
    rgraph_result *result;
    rgraph_status status = rgraph_detect(&matrix, &params, &result);
    if (status != RGRAPH_OK) {
        fprintf(stderr, "%s\n", rgraph_status_message(status));
        return 1;
    }
    printf("The most outlying row is %u.\n", result->ranking[0]);
    rgraph_result_free(result);
    return 0;
}
