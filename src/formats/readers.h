/* The readers of text formats, arrays and workbooks. Each passes its output to the sink. */
#ifndef FORMATS_READERS_H
#define FORMATS_READERS_H

#include "formats/parse_context.h"

[[nodiscard]] bool csv_read(parse_context *upload);
[[nodiscard]] bool json_read(parse_context *upload);
bool npy_has_signature(const body *content);
[[nodiscard]] bool npy_read(parse_context *upload);
bool npz_has_signature(const body *content);
[[nodiscard]] bool npz_read(parse_context *upload);
[[nodiscard]] bool raw_read(parse_context *upload);
bool xlsx_has_signature(const body *content);
[[nodiscard]] bool xlsx_read(parse_context *upload);

#endif
