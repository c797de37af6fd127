/* Reduces Arrow's types to the kinds of bridge.h. Time zones are never looked up, since that would
 * read files. */
#include "formats/columnar/bridge/reader.h"

#include <arrow/extension_type.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/formatting.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>

constexpr int64_t SECONDS_PER_DAY = 86400;
constexpr double DAYS_PER_MONTH = 30; /* of an interval, as in DuckDB and PostgreSQL */
constexpr int MAX_DECIMALS = 22;      /* 10^22 is the last power of ten that is an exact double */
constexpr int64_t MIN_SECONDS = -30610224000, MAX_SECONDS = 253402300799; /* years 1000 to 9999 */
constexpr int64_t MAX_MICROSECOND_DAYS = 1 << 16; /* a double of fewer days resolves microseconds */

type_ptr get_value_type(const type_ptr &type)
{
    if (type->id() == Type::EXTENSION)
        return get_value_type(static_cast<arrow::ExtensionType &>(*type).storage_type());
    if (type->id() == Type::DICTIONARY)
        return get_value_type(static_cast<arrow::DictionaryType &>(*type).value_type());
    if (arrow::is_binary_view_like(type->id()))
        return type->id() == Type::STRING_VIEW ? arrow::large_utf8() : arrow::large_binary();
    return type;
}

static bool is_bytes(Type::type id)
{
    return arrow::is_binary(id) || id == Type::BINARY_VIEW || id == Type::FIXED_SIZE_BINARY;
}

static bool is_decodable(const arrow::DataType &type)
{
    if (type.id() == Type::STRUCT) {
        auto field = static_cast<const arrow::StructType &>(type).GetFieldByName("bytes");
        return field && is_bytes(field->type()->id());
    }
    if (arrow::is_list(type.id()))
        return arrow::is_numeric(type.field(0)->type()->id());
    return !arrow::is_nested(type.id());
}

/* Arrow reads Parquet's INTERVAL as 12 bytes. */
static bool is_parquet_interval(const file_reader &file, size_t column)
{
    if (!file.parquet_reader)
        return false;
    const parquet::arrow::SchemaManifest &manifest = file.parquet_reader->manifest();
    const parquet::arrow::SchemaField &field = manifest.schema_fields[column];
    return field.field->type()->Equals(arrow::fixed_size_binary(12)) &&
           manifest.descr->Column(field.column_index)->logical_type()->is_interval();
}

/* Converts arrays to arrow_values, and owns the buffers that those point to. */
struct chunk_converter {
    file_reader &file;
    arrow::BufferVector buffers;

    arrow_values export_array(arrow_kind kind, const array_ptr &array)
    {
        const arrow::ArrayData &data = *array->data();
        buffers.insert(buffers.end(), data.buffers.begin(), data.buffers.end());
        arrow_values values = {};
        values.kind = kind;
        values.validity = array->null_count() ? array->null_bitmap_data() : nullptr;
        values.first_bit = data.offset;
        if (kind >= ARROW_TEXT)
            values.offsets = data.GetValues<int64_t>(1);
        if (kind == ARROW_FLOAT)
            values.data = data.GetValues<float>(1);
        else if (kind < ARROW_TEXT)
            values.data = data.GetValues<double>(1);
        else if (kind != ARROW_LIST)
            values.data = data.GetValues<char>(2, 0);
        return values;
    }

    template <typename T> T *allocate_values(int64_t count)
    {
        buffers.push_back(file.allocate_buffer<T>(count));
        return buffers.back()->mutable_data_as<T>();
    }

    /* `format(i, text)` writes at most `max_size` bytes for value i, and returns their end. */
    arrow_values format_values(const array_ptr &array, int max_size, auto format)
    {
        arrow_values values = export_array(ARROW_NULL, array);
        auto *offsets = allocate_values<int64_t>(array->length() + 1);
        char *text = allocate_values<char>(array->length() * max_size);
        offsets[0] = 0;
        for (int64_t i = 0; i < array->length(); i++)
            offsets[i + 1] = array->IsNull(i) ? offsets[i] : format(i, text + offsets[i]) - text;
        values.kind = ARROW_TEXT;
        values.data = text;
        values.offsets = offsets;
        return values;
    }

    arrow_values export_dictionary(const arrow::DictionaryArray &array)
    {
        arrow_values values = export_array(ARROW_NULL, array.indices());
        arrow_values entries = export_array(ARROW_TEXT, array.dictionary());
        entries.validity = values.validity;
        entries.first_bit = values.first_bit;
        entries.indices = array.indices()->data()->GetValues<int32_t>(1);
        entries.dictionary_size = array.dictionary()->length();
        return entries;
    }

    /* Returns `array` divided by 10^decimals, unless a value of type T is not in (min, max). */
    template <typename T>
    std::optional<arrow_values> convert_integers(arrow_kind kind, const array_ptr &array,
                                                 int64_t min, int64_t max, int decimals = 0)
    {
        const T *integers = array->data()->GetValues<T>(1);
        double *numbers = allocate_values<double>(array->length());
        double divisor = std::pow(10, decimals);
        for (int64_t i = 0, count = array->length(); i < count; i++) {
            T value;
            memcpy(&value, static_cast<const void *>(integers + i), sizeof value);
            if ((value <= min || value >= max) && !array->IsNull(i))
                return std::nullopt;
            numbers[i] =
                decimals ? static_cast<int64_t>(value) / divisor : static_cast<int64_t>(value);
        }
        arrow_values values = export_array(kind, array);
        values.data = numbers;
        values.decimals = decimals;
        return values;
    }

    /* A double reproduces up to 15 digits. */
    std::optional<arrow_values> convert_decimals(const array_ptr &array)
    {
        int scale = static_cast<arrow::DecimalType &>(*array->type()).scale();
        if (array->type_id() != Type::DECIMAL128 || scale < 0 || scale > MAX_DECIMALS)
            return std::nullopt;
        return convert_integers<__int128>(ARROW_FIXED_POINT, array, -1e15, 1e15, scale);
    }

    arrow_values format_uuids(const array_ptr &array)
    {
        return format_values(array, 36, [&](int64_t i, char *text) {
            const uint8_t *bytes = static_cast<arrow::FixedSizeBinaryArray &>(*array).GetValue(i);
            for (int k = 0; k < 16; k++) {
                if (k >= 4 && k <= 10 && k % 2 == 0)
                    *text++ = '-';
                *text++ = "0123456789abcdef"[bytes[k] >> 4];
                *text++ = "0123456789abcdef"[bytes[k] & 15];
            }
            return text;
        });
    }

    arrow_values format_times(const array_ptr &array)
    {
        arrow::internal::StringFormatter<arrow::TimestampType> format(array->type().get());
        return format_values(array, 64, [&](int64_t i, char *text) {
            return format(array->data()->GetValues<int64_t>(1)[i], [&](std::string_view formatted) {
                return text + formatted.copy(text, 64);
            });
        });
    }

    /* A timestamp becomes text if a double of days would round it. The unit is a template
     * parameter, since a division by a variable would take most of the time. */
    template <int64_t ticks_per_second>
    arrow_values convert_timestamps(const array_ptr &array, bool has_zone)
    {
        const int64_t *ticks = array->data()->GetValues<int64_t>(1);
        arrow_values values = export_array(ARROW_UTC_TIME, array);
        double *numbers = allocate_values<double>(array->length());
        bool has_times = false, has_fractions = false, has_microseconds = false;
        for (int64_t i = 0, count = array->length(); i < count; i++) {
            int64_t value = values.validity && array->IsNull(i) ? 0 : ticks[i];
            int64_t seconds = value / ticks_per_second, rest = value % ticks_per_second;
            seconds -= rest < 0;
            uint32_t nanoseconds =
                (rest + (rest < 0) * ticks_per_second) * (1000000000 / ticks_per_second);
            if (seconds < MIN_SECONDS || seconds > MAX_SECONDS || nanoseconds % 1000 ||
                (nanoseconds && std::abs(seconds) >= MAX_MICROSECOND_DAYS * SECONDS_PER_DAY))
                return format_times(array);
            uint64_t elapsed = seconds - MIN_SECONDS;
            int64_t days = elapsed / SECONDS_PER_DAY, time = elapsed % SECONDS_PER_DAY;
            numbers[i] =
                days + MIN_SECONDS / SECONDS_PER_DAY + (time + nanoseconds / 1e9) / SECONDS_PER_DAY;
            has_times |= time > 0;
            has_fractions |= nanoseconds > 0;
            has_microseconds |= nanoseconds % 1000000 > 0;
        }
        if (!has_zone)
            values.kind = has_times || has_fractions ? ARROW_DATE_TIME : ARROW_DATE;
        values.data = numbers;
        values.decimals = 3 * (has_fractions + has_microseconds);
        return values;
    }

    arrow_values convert_times(const array_ptr &array)
    {
        constexpr std::array converters = {&chunk_converter::convert_timestamps<1>,
                                           &chunk_converter::convert_timestamps<1000>,
                                           &chunk_converter::convert_timestamps<1000000>,
                                           &chunk_converter::convert_timestamps<1000000000>};
        auto &type = static_cast<arrow::TimestampType &>(*array->type());
        return (this->*converters.at(type.unit()))(array, !type.timezone().empty());
    }

    /* Converts values of type T with `get_seconds`. */
    template <typename T> arrow_values convert_to_seconds(const array_ptr &array, auto get_seconds)
    {
        const T *durations = array->data()->GetValues<T>(1);
        arrow_values values = export_array(ARROW_DOUBLE, array);
        double *numbers = allocate_values<double>(array->length());
        std::transform(durations, durations + array->length(), numbers, get_seconds);
        values.data = numbers;
        return values;
    }

    arrow_values convert_durations(const array_ptr &array)
    {
        int unit = static_cast<arrow::DurationType &>(*array->type()).unit();
        return convert_to_seconds<int64_t>(
            array, [divisor = std::pow(1000, unit)](int64_t ticks) { return ticks / divisor; });
    }

    arrow_values convert_intervals(const array_ptr &array)
    {
        using month_day_nanos = arrow::MonthDayNanoIntervalType::c_type;
        using day_millis = arrow::DayTimeIntervalType::c_type;
        using month_day_millis = std::array<uint32_t, 3>;
        auto sum = [](double months, double days, double seconds) {
            return (months * DAYS_PER_MONTH + days) * SECONDS_PER_DAY + seconds;
        };
        if (array->type_id() == Type::INTERVAL_MONTHS)
            return convert_to_seconds<int32_t>(array,
                                               [&](int32_t months) { return sum(months, 0, 0); });
        if (array->type_id() == Type::INTERVAL_DAY_TIME)
            return convert_to_seconds<day_millis>(array, [&](day_millis value) {
                return sum(0, value.days, value.milliseconds / 1e3);
            });
        if (array->type_id() == Type::INTERVAL_MONTH_DAY_NANO)
            return convert_to_seconds<month_day_nanos>(array, [&](month_day_nanos value) {
                return sum(value.months, value.days, value.nanoseconds / 1e9);
            });
        return convert_to_seconds<month_day_millis>(
            array, [&](month_day_millis value) { return sum(value[0], value[1], value[2] / 1e3); });
    }

    arrow_values convert_scalars(array_ptr array)
    {
        Type::type id = array->type_id();
        if (id == Type::NA)
            return {};
        if (id == Type::DICTIONARY)
            return export_dictionary(static_cast<arrow::DictionaryArray &>(*array));
        if (arrow::is_decimal(id))
            if (auto values = convert_decimals(array))
                return *values;
        if (id == Type::DATE32)
            if (auto values =
                    convert_integers<int32_t>(ARROW_DATE, array, MIN_SECONDS / SECONDS_PER_DAY,
                                              MAX_SECONDS / SECONDS_PER_DAY))
                return *values;
        if (id == Type::DATE32 || id == Type::DATE64)
            return convert_times(file.cast_array(array, arrow::timestamp(arrow::TimeUnit::SECOND)));
        if (id == Type::TIMESTAMP)
            return convert_times(array);
        if (id == Type::DURATION)
            return convert_durations(array);
        if (arrow::is_interval(id))
            return convert_intervals(array);
        if (id == Type::HALF_FLOAT || id == Type::FLOAT)
            return export_array(ARROW_FLOAT, file.cast_array(array, arrow::float32()));
        if (id == Type::DOUBLE || id == Type::BOOL)
            return export_array(id == Type::BOOL ? ARROW_BOOLEAN : ARROW_DOUBLE,
                                file.cast_array(array, arrow::float64()));
        if (arrow::is_integer(id)) /* beyond 2^53, they become text */
            if (array_ptr exact = file.cast_exactly(array, arrow::float64()))
                return export_array(ARROW_FIXED_POINT, exact);
        if (arrow::is_time(id))
            if (array_ptr exact = file.cast_exactly(array, arrow::time32(arrow::TimeUnit::SECOND)))
                array = exact;
        if (is_bytes(id))
            return export_array(ARROW_BYTES, file.cast_array(array, arrow::large_binary()));
        return export_array(ARROW_TEXT, file.cast_array(array, arrow::large_utf8()));
    }

    arrow_chunk convert_array(const array_ptr &array)
    {
        if (array->type_id() == Type::STRUCT) {
            auto &files = static_cast<arrow::StructArray &>(*array);
            auto convert_field = [&](const char *name) {
                int index = files.struct_type()->GetFieldIndex(name);
                type_ptr type = index < 0 ? nullptr : get_value_type(files.field(index)->type());
                if (!type || type->num_fields() > 0)
                    return arrow_values{};
                return convert_scalars(
                    file.cast_array(get_value(files.GetFlattenedField(index, &file.pool)), type));
            };
            return {convert_field("bytes"), convert_field("path"), 0, this};
        }
        if (!arrow::is_list(array->type_id()))
            return {convert_scalars(array), {}, 0, this};
        type_ptr item_type = array->type()->field(0)->type();
        bool fits_float = item_type->bit_width() < 32 || item_type->id() == Type::FLOAT;
        array_ptr lists = file.cast_array(
            array, arrow::large_list(fits_float ? arrow::float32() : arrow::float64()));
        return {export_array(ARROW_LIST, lists),
                convert_scalars(static_cast<arrow::LargeListArray &>(*lists).values()), 0, this};
    }
};

arrow_chunk convert_chunk(file_reader &file, array_ptr array, size_t column)
{
    const type_ptr &type = file.schema->field(column)->type();
    const auto &metadata = file.schema->field(column)->metadata();
    if (array->type_id() == Type::INT64 && metadata &&
        metadata->Get("ARROW:extension:name").ValueOr("") == "pandas.period")
        array = format_periods(static_cast<arrow::Int64Array &>(*array),
                               metadata->Get("ARROW:extension:metadata").ValueOr(""), &file.pool);
    arrow_chunk chunk = {};
    auto converter = std::make_unique<chunk_converter>(file);
    if (!is_decodable(*get_value_type(type))) {
        array = convert_to_json(*array, &file.pool);
        chunk.values = converter->export_array(ARROW_TEXT, array);
        chunk.values.kind = ARROW_NESTED;
    } else if (type->id() == Type::EXTENSION &&
               static_cast<arrow::ExtensionType &>(*type).extension_name() == "arrow.uuid") {
        chunk.values = converter->format_uuids(array);
    } else if (is_parquet_interval(file, column)) {
        chunk.values = converter->convert_intervals(array);
    } else {
        chunk = converter->convert_array(array);
    }
    chunk.unpacked_bytes = arrow::util::ReferencedBufferSize(*array).ValueOr(0);
    chunk.owner = converter.release();
    return chunk;
}

void clear_chunk(arrow_chunk *chunk)
{
    delete static_cast<chunk_converter *>(chunk->owner);
    *chunk = {};
}
