#include "formats/cells/zone.h"

#include <glib.h>
#include <math.h>
#include <string.h>

constexpr int MAX_NAME_LENGTH = 40;
constexpr int SECONDS_PER_HOUR = 3600;

/* The tz database has no lookup by abbreviation. The North American ones are those of RFC 5322. */
static const struct {
    char name[5];
    double hours;
} abbreviations[] = {
    {"Z", 0},     {"UTC", 0},   {"GMT", 0},    {"WET", 0},     {"WEST", 1},  {"CET", 1},
    {"CEST", 2},  {"EET", 2},   {"EEST", 3},   {"MSK", 3},     {"SAST", 2},  {"HKT", 8},
    {"SGT", 8},   {"JST", 9},   {"KST", 9},    {"AWST", 8},    {"AEST", 10}, {"AEDT", 11},
    {"NZST", 12}, {"NZDT", 13}, {"ACST", 9.5}, {"ACDT", 10.5}, {"EST", -5},  {"EDT", -4},
    {"CST", -6},  {"CDT", -5},  {"MST", -7},   {"MDT", -6},    {"PST", -8},  {"PDT", -7},
    {"AKST", -9}, {"AKDT", -8}, {"HST", -10},
};

/* `name` is a path within the tz database. GLib reads a zone's file again unless a reference to it
 * exists, so every zone that was found is retained. */
static GTimeZone *find_zone(const char *name)
{
    static GMutex mutex;
    static GHashTable *zones;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    if (!zones)
        zones = g_hash_table_new(g_str_hash, g_str_equal);
    GTimeZone *zone = g_hash_table_lookup(zones, name);
    if (!zone && (zone = g_time_zone_new_identifier(name)))
        g_hash_table_insert(zones, g_strdup(name), zone);
    return zone;
}

static double get_database_offset(const char *name, double local_seconds)
{
    bool is_valid_path = g_ascii_isupper(*name) &&
                         !name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z "/_-")] &&
                         !strstr(name, "//");
    GTimeZone *zone = is_valid_path ? find_zone(name) : nullptr;
    if (!zone)
        return NAN;
    gint64 seconds = (gint64)local_seconds;
    return g_time_zone_get_offset(zone,
                                  g_time_zone_adjust_time(zone, G_TIME_TYPE_STANDARD, &seconds));
}

double zone_get_offset(const char *name, size_t size, double local_seconds)
{
    char text[MAX_NAME_LENGTH + 1] = "";
    if (size > MAX_NAME_LENGTH || isnan(local_seconds))
        return NAN;
    memcpy(text, name, size);
    for (size_t i = 0; size < sizeof abbreviations->name && i < G_N_ELEMENTS(abbreviations); i++)
        if (g_ascii_strcasecmp(text, abbreviations[i].name) == 0)
            return abbreviations[i].hours * SECONDS_PER_HOUR;
    if (strchr(text, '/'))
        return get_database_offset(text, local_seconds);
    bool is_abbreviation =
        size >= 2 && size <= 4 && strspn(text, G_CSET_A_2_Z) == size && text[size - 1] == 'T';
    return is_abbreviation ? 0 : NAN;
}
