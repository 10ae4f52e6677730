/* Reads durations, sizes, counts and ports. */
#include "base/text.h"
#include "policy/read.h"

#include <strings.h>

#define DIGITS "0123456789"

/* Far above any real limit, and safe to add to a clock or to multiply by a thousand. */
static const double largest = 1e15;

struct unit {
    const char *names[4];
    double factor;
};

static const struct unit time_units[] = {
    { { "ms" }, 1 },     { { "s", "sec", "" }, 1e3 }, { { "m", "min" }, 60e3 },
    { { "h" }, 3600e3 }, { { "d" }, 86400e3 },        { { "w" }, 604800e3 },
    { { NULL }, 0 },
};

static const struct unit size_units[] = {
    { { "B", "" }, 1 },
    { { "K", "KB", "KiB" }, 0x1p10 },
    { { "M", "MB", "MiB" }, 0x1p20 },
    { { "G", "GB", "GiB" }, 0x1p30 },
    { { "T", "TB", "TiB" }, 0x1p40 },
    { { NULL }, 0 },
};

static double factor_of(const struct unit *unit, const char *name, size_t length)
{
    for (; unit->factor > 0; unit++)
        for (const char *const *known = unit->names; *known; known++)
            if (strlen(*known) == length && strncasecmp(*known, name, length) == 0)
                return unit->factor;
    return 0;
}

/* Adds up terms such as "1h30m" or "1.5 G". Negative if the text is malformed. */
static double amount_of(const char *text, const struct unit *units)
{
    double sum = *text ? 0 : -1;
    for (bool first = true; *text; first = false) {
        size_t length = strspn(text, DIGITS ".");
        cleanup_free char *digits = xstrndup(text, length);
        char *end = NULL;
        double number = strtod(digits, &end);
        text += length + (text[length] == ' ');
        size_t name_length = strcspn(text, DIGITS ". ");
        double factor = factor_of(units, text, name_length);
        if (length == 0 || *end || factor <= 0 || (name_length == 0 && (!first || *text)))
            return -1;
        sum += number * factor;
        text += name_length + (text[name_length] == ' ');
    }
    return sum;
}

static int set_number(struct reader *reader, struct policy_rule *rule, double number)
{
    if (number > largest)
        return error_set(reader->err, 0, "the number is too large");
    if (number < 1 && starts_with(rule->key->name, "limits.")) {
        error_set(reader->err, 0, "a limit must be above zero");
        return error_hint(reader->err, "leave the key out to have no limit");
    }
    rule->number = number < 1 ? 1 : (uint64_t)number;
    return 0;
}

static int read_amount(struct reader *reader, struct policy_rule *rule, const struct unit *units,
                       const char *what)
{
    const char *text = json_string_value(rule->json);
    if (!text && !json_is_number(rule->json))
        return read_expected(reader, what, rule->json);
    double amount =
        text ? amount_of(text, units) : json_number_value(rule->json) * factor_of(units, "", 0);
    if (amount < 0)
        return error_set(reader->err, 0, "'%.80s' is not %s", text ? text : "below zero", what);
    return set_number(reader, rule, amount);
}

int read_duration(struct reader *reader, struct policy_rule *rule)
{
    return read_amount(reader, rule, time_units, "a duration such as \"90s\", \"5m\" or \"30d\"");
}

int read_size(struct reader *reader, struct policy_rule *rule)
{
    return read_amount(reader, rule, size_units, "a size such as \"200M\" or \"8G\"");
}

int read_count(struct reader *reader, struct policy_rule *rule)
{
    if (json_is_real(rule->json))
        return error_set(reader->err, 0, "expected a whole number");
    if (!json_is_integer(rule->json))
        return read_expected(reader, "a whole number", rule->json);
    return set_number(reader, rule, json_number_value(rule->json));
}

int read_cpus(struct reader *reader, struct policy_rule *rule)
{
    if (!json_is_number(rule->json))
        return read_expected(reader, "a number", rule->json);
    return set_number(reader, rule, json_number_value(rule->json) * 1000 + 0.5);
}

/* Returns 0 for what is no port. */
static uint16_t take_port(const char **text)
{
    size_t length = strspn(*text, DIGITS);
    unsigned long number = length ? strtoul(*text, NULL, 10) : 0;
    *text += length;
    return number <= UINT16_MAX ? (uint16_t)number : 0;
}

static int read_ports(struct reader *reader, struct policy_rule *rule, bool pair, const char *what)
{
    if (!json_is_integer(rule->json) && !json_is_string(rule->json))
        return read_expected(reader, what, rule->json);
    cleanup_free char *text = json_is_string(rule->json)
                                  ? xstrdup(json_string_value(rule->json))
                                  : xasprintf("%lld", json_integer_value(rule->json));
    const char *rest = text;
    rule->port = rule->host_port = take_port(&rest);
    if (pair && *rest == ':') {
        rest++;
        rule->port = take_port(&rest);
    }
    if (*rest || !rule->port || !rule->host_port)
        return error_set(reader->err, 0, "'%.80s' is not %s", text, what);
    json_decref(rule->json);
    rule->json = rule->port == rule->host_port ? json_integer(rule->port)
                                               : json_sprintf("%u:%u", rule->host_port, rule->port);
    return 0;
}

int read_port(struct reader *reader, struct policy_rule *rule)
{
    return read_ports(reader, rule, false, "a port from 1 to 65535");
}

int read_publish(struct reader *reader, struct policy_rule *rule)
{
    if (json_is_string(rule->json) && streq(json_string_value(rule->json), "auto"))
        return 0;
    return read_ports(reader, rule, true, "a port from 1 to 65535, or \"HOSTPORT:PORT\"");
}
