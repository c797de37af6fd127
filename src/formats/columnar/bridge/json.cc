/* Writes nested values as JSON. */
#include "formats/columnar/bridge/reader.h"

#include <arrow/array/builder_binary.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <charconv>

static void append_json_string(std::string &out, std::string_view text)
{
    out += '"';
    for (unsigned char byte : text.substr(0, ARROW_MAX_JSON_SIZE)) {
        char escape[sizeof "\\u0000"];
        if (byte < ' ')
            out.append(escape, snprintf(escape, sizeof escape, "\\u%04x", byte));
        else
            out.append(byte == '"' || byte == '\\' ? "\\" : "").push_back(byte);
    }
    out += '"';
}

/* Appends item `index` if it is a finite T. That is several times faster than through a Scalar. */
template <typename T>
static bool append_json_number(std::string &out, const arrow::Array &items, int64_t index)
{
    if (items.type_id() != arrow::CTypeTraits<T>::ArrowType::type_id || items.IsNull(index))
        return false;
    T value = items.data()->GetValues<T>(1)[index];
    char text[32];
    if (std::isfinite(value))
        out.append(text, std::to_chars(text, std::end(text), value).ptr);
    return std::isfinite(value);
}

/* A map is a list of {key, value}. Stops once `out` exceeds ARROW_MAX_JSON_SIZE. */
static void append_json(std::string &out, const arrow::Scalar &value)
{
    Type::type id = value.type->id();
    if (!value.is_valid) {
        out += "null";
    } else if (id == Type::EXTENSION) {
        append_json(out, *static_cast<const arrow::ExtensionScalar &>(value).value);
    } else if (id == Type::RUN_END_ENCODED) {
        append_json(out, *static_cast<const arrow::RunEndEncodedScalar &>(value).value);
    } else if (arrow::is_union(id)) {
        append_json(out, *static_cast<const arrow::UnionScalar &>(value).child_value());
    } else if (id == Type::DICTIONARY) {
        auto &entry = static_cast<const arrow::DictionaryScalar &>(value);
        append_json(out, *get_value(entry.GetEncodedValue()));
    } else if (id == Type::STRUCT) {
        auto &fields = static_cast<const arrow::StructScalar &>(value).value;
        out += '{';
        for (size_t i = 0; i < fields.size() && out.size() <= ARROW_MAX_JSON_SIZE; i++) {
            append_json_string(out += i ? "," : "", value.type->field(i)->name());
            append_json(out += ':', *fields[i]);
        }
        out += '}';
    } else if (arrow::is_list_like(id) || arrow::is_list_view(id)) {
        const arrow::Array &items = *static_cast<const arrow::BaseListScalar &>(value).value;
        out += '[';
        for (int64_t i = 0; i < items.length() && out.size() <= ARROW_MAX_JSON_SIZE; i++) {
            out += i ? "," : "";
            if (!append_json_number<double>(out, items, i) &&
                !append_json_number<float>(out, items, i) &&
                !append_json_number<int64_t>(out, items, i) &&
                !append_json_number<int32_t>(out, items, i))
                append_json(out, *get_value(items.GetScalar(i)));
        }
        out += ']';
    } else if (arrow::is_base_binary_like(id)) {
        append_json_string(out, static_cast<const arrow::BaseBinaryScalar &>(value).view());
    } else if (id == Type::BOOL || arrow::is_numeric(id) || arrow::is_decimal(id)) {
        std::string text = value.ToString(); /* non-finite values are spelt as in Python's json */
        out += text == "nan"    ? "NaN"
               : text == "inf"  ? "Infinity"
               : text == "-inf" ? "-Infinity"
                                : text;
    } else {
        append_json_string(out, value.ToString());
    }
}

array_ptr convert_to_json(const arrow::Array &array, arrow::MemoryPool *pool)
{
    arrow::LargeStringBuilder builder(pool);
    std::string text;
    for (int64_t i = 0; i < array.length(); i++, text.clear()) {
        append_json(text, *get_value(array.GetScalar(i)));
        PARQUET_THROW_NOT_OK(text == "null" ? builder.AppendNull() : builder.Append(text));
    }
    return get_value(builder.Finish());
}
