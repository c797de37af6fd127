/* Writes the values of pandas.period, which count periods since 1970, as pandas does in CSV. */
#include "formats/columnar/bridge/reader.h"

#include <arrow/array/builder_binary.h>
#include <arrow/util/formatting.h>
#include <functional>

using period_formatter = std::function<std::string(int64_t ordinal)>;

/* Omits the last `omitted_size` bytes of "1970-01-01 00:00:00". */
static std::string format_time(__int128 ticks, arrow::TimeUnit::type unit, size_t omitted_size)
{
    arrow::TimestampType type(unit);
    if (ticks != static_cast<int64_t>(ticks))
        throw std::runtime_error("a period is out of range");
    return arrow::internal::StringFormatter<arrow::TimestampType>(&type)(
        ticks, [&](std::string_view text) {
            return std::string(text.substr(0, text.size() - omitted_size));
        });
}

static std::string format_day(__int128 day)
{
    return format_time(day * 86400, arrow::TimeUnit::SECOND, strlen(" 00:00:00"));
}

/* `format` takes the year, and the period's number within it. */
static period_formatter create_year_formatter(const char *format, int periods_per_year)
{
    return [=](int64_t ordinal) {
        int index = (ordinal % periods_per_year + periods_per_year) % periods_per_year;
        char text[32];
        snprintf(text, sizeof text, format,
                 static_cast<long long>(
                     (static_cast<__int128>(ordinal) - index) / periods_per_year + 1970),
                 index + 1);
        return std::string(text);
    };
}

static period_formatter create_time_formatter(int ticks_per_period, arrow::TimeUnit::type unit,
                                              size_t omitted_size = 0)
{
    return [=](__int128 ordinal) {
        return format_time(ordinal * ticks_per_period, unit, omitted_size);
    };
}

/* `metadata` is like {"freq": "2W-SUN"}. Each second name is that of pandas before 2.2. */
static period_formatter select_period_formatter(std::string_view metadata)
{
    using enum arrow::TimeUnit::type;
    metadata.remove_prefix(std::min(
        metadata.find_first_not_of(": \"0123456789", metadata.find(':')), metadata.size()));
    std::string_view unit = metadata.substr(0, metadata.find_first_of("-\""));
    if (unit == "Y" || unit == "A")
        return create_year_formatter("%lld", 1);
    if (unit == "Q")
        return create_year_formatter("%lldQ%d", 4);
    if (unit == "M")
        return create_year_formatter("%lld-%02d", 12);
    if (unit == "W") {
        int weekday =
            std::string_view("SUN MON TUE WED THU FRI SAT").find(metadata.substr(2, 3)) / 4 % 7;
        return [=](__int128 week) {
            return format_day(7 * week + weekday - 10) + "/" + format_day(7 * week + weekday - 4);
        };
    }
    if (unit == "B") /* business days. Day -3 is a Monday */
        return [](__int128 day) {
            int weekday = ((day + 3) % 5 + 5) % 5;
            return format_day((day + 3 - weekday) / 5 * 7 + weekday - 3);
        };
    if (unit == "D")
        return format_day;
    if (unit == "h" || unit == "H")
        return create_time_formatter(3600, SECOND, strlen(":00"));
    if (unit == "min" || unit == "T")
        return create_time_formatter(60, SECOND, strlen(":00"));
    for (auto [name, old_name, time_unit] :
         {std::tuple("s", "S", SECOND), {"ms", "L", MILLI}, {"us", "U", MICRO}, {"ns", "N", NANO}})
        if (unit == name || unit == old_name)
            return create_time_formatter(1, time_unit);
    throw std::runtime_error("unknown frequency of periods");
}

array_ptr format_periods(const arrow::Int64Array &ordinals, std::string_view metadata,
                         arrow::MemoryPool *pool)
{
    period_formatter format = select_period_formatter(metadata);
    arrow::LargeStringBuilder builder(pool);
    for (std::optional<int64_t> ordinal : ordinals)
        PARQUET_THROW_NOT_OK(ordinal ? builder.Append(format(*ordinal)) : builder.AppendNull());
    return get_value(builder.Finish());
}
