/* Detects common unsupported formats, so that the error can say how to convert the file. */
#include "formats/parse_context.h"

#include <stdio.h>
#include <string.h>

constexpr int MAX_STATEMENT_BYTES = 100;
#define SAVE_AS_NPY "numpy.save(\"x.npy\", array)"
#define SAVE_AS_CSV ".to_csv(\"x.csv\", index=False)"
#define GZIP_ADVICE "Decompress it, or compress it with gzip."
#define WORKBOOK_ADVICE "Save the sheet as .xlsx or as CSV UTF-8."
#define PICKLE_ADVICE "Load it in Python, then use " SAVE_AS_NPY " or frame" SAVE_AS_CSV "."

static const struct {
    const char *signature;
    const char *marker; /* must also occur near the start, unless nullptr */
    const char *description, *advice;
} unsupported_formats[] = {
    {"PK\3\4", ".xml", "an Office document, but not an Excel workbook (.xlsx)", WORKBOOK_ADVICE},
    {"PK\3\4", "opendocument", "a workbook (.ods)", WORKBOOK_ADVICE},
    {"PK\3\4", ".pkl", "a PyTorch file", "Use numpy.save(\"x.npy\", torch.load(path).numpy())."},
    {"\xd0\xcf\x11\xe0", nullptr, "an Excel workbook (.xls), or one with a password",
     "Save the sheet as .xlsx without a password, or as CSV UTF-8."},
    {"\x89HDF", nullptr, "an HDF5 file", "Use numpy.save(\"x.npy\", h5py.File(path)[name][:])."},
    {"MATLAB ", "MAT-file", "a MATLAB file", "Use writematrix(X, \"x.csv\")."},
    {"SQLite format 3", nullptr, "an SQLite database", "Export a table with sqlite3 -csv -header."},
    {"RDX3\n", nullptr, "an R data file", "Use write.csv(x, \"x.csv\")."},
    {"\x80\4\x95", nullptr, "a Python pickle", PICKLE_ADVICE},
    {"\x80\5\x95", nullptr, "a Python pickle", PICKLE_ADVICE},
    {"BZh", "1AY&SY", "compressed with bzip2", GZIP_ADVICE},
    {"\3757zXZ", nullptr, "compressed with xz", GZIP_ADVICE},
    {"\x28\xb5\x2f\xfd", nullptr, "compressed with zstd", GZIP_ADVICE},
    {"%PDF-", nullptr, "a PDF document", "Export the table as CSV."},
    {"<?xml", nullptr, "an XML document", "Use pandas.read_xml(path)" SAVE_AS_CSV "."},
    {"<!DOCTYPE", nullptr, "a web page", "Download the data file itself, and send that."},
    {"```", nullptr, "wrapped in a Markdown code fence", "Remove the lines of backticks."},
    {"//", "\n[", "JSON under a // comment", "Remove the comment, which JSON does not allow."},
    {"//", "\n{", "JSON under a // comment", "Remove the comment, which JSON does not allow."},
    {"%%MatrixMarket", nullptr, "a Matrix Market file",
     "Read it with scipy.io.mmread, make it dense, and use " SAVE_AS_NPY "."},
};

bool reject_unsupported_binary(parse_context *upload)
{
    for (size_t i = 0; i < G_N_ELEMENTS(unsupported_formats); i++) {
        const char *marker = unsupported_formats[i].marker;
        if (body_starts_with(&upload->content, unsupported_formats[i].signature) &&
            (!marker || body_prefix_contains(&upload->content, marker, strlen(marker))))
            return problem_set(upload->error, PROBLEM_BAD_FORMAT, "The input is %s. %s",
                               unsupported_formats[i].description, unsupported_formats[i].advice);
    }
    return true;
}

/* Returns up to MAX_STATEMENT_BYTES from the first line that is not blank or an ARFF or LIBSVM
 * comment. */
static char *copy_first_statement(const body *content)
{
    const char *pos = content->start, *end = pos + MIN(body_get_size(content), UPLOAD_MAX_TOKEN);
    while (pos < end && (g_ascii_isspace(*pos) || *pos == '%' || *pos == '#')) {
        const char *next = g_ascii_isspace(*pos) ? pos + 1 : memchr(pos, '\n', end - pos);
        pos = next ? next : end;
    }
    return g_strndup(pos, MIN(end - pos, MAX_STATEMENT_BYTES));
}

/* A label, and then entries such as 3:0.5. */
static bool is_libsvm(const char *line)
{
    char colon[2];
    return sscanf(line, "%*[-+.0-9]%*1[ ]%*[0-9]:%*[-+.e0-9]%*1[ ]%*[0-9]%1[:]", colon) == 1;
}

bool reject_unsupported_text(parse_context *upload, bool is_sent_as_csv)
{
    g_autofree char *line = copy_first_statement(&upload->content);
    if (g_ascii_strncasecmp(line, "@relation", strlen("@relation")) == 0)
        return problem_set(upload->error, PROBLEM_BAD_FORMAT,
                           "The input is an ARFF file. Save it as CSV in Weka, or use "
                           "pandas.DataFrame(scipy.io.arff.loadarff(path)[0])" SAVE_AS_CSV ".");
    if (is_libsvm(line))
        return problem_set(upload->error, PROBLEM_BAD_FORMAT,
                           "The input is a LIBSVM file. Use numpy.save(\"x.npy\", "
                           "sklearn.datasets.load_svmlight_file(path)[0].toarray()).");
    bool is_json = (*line == '[' && line[1] && strchr("[{-0123456789", line[1])) ||
                   g_str_has_prefix(line, "{\"");
    return !is_json || !is_sent_as_csv || upload->options.delimiter ||
           problem_set(
               upload->error, PROBLEM_BAD_DATA,
               "The input was sent as CSV, but starts with brackets like JSON: \"%.20s\". Use "
               "format=json or, if it is CSV, its delimiter.",
               line);
}
