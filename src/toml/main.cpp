/* riegel-toml: reads TOML on stdin and prints it as JSON, or "LINE:COLUMN: cause" with status 1. */
#define TOML_ENABLE_UNRELEASED_FEATURES 1
#define TOML_EXCEPTIONS 0
#include <toml++/toml.h>

#include <cstdio>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sstream>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "src/toml/sandbox_bpf.h"

static bool confine()
{
    const rlimit memory = { 1 << 30, 1 << 30 };
    const rlimit no_core = { 0, 0 };
    const sock_fprog program = { std::size(toml_filter), const_cast<sock_filter *>(toml_filter) };
    /* The first fails only where the limit is lower already. */
    setrlimit(RLIMIT_AS, &memory);
    return setrlimit(RLIMIT_CORE, &no_core) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

int main()
{
    if (!confine())
        return 2;

    std::string text;
    char block[16384];
    while (size_t length = fread(block, 1, sizeof block, stdin))
        text.append(block, length);
    if (ferror(stdin))
        return 2;

    std::ostringstream out;
    const toml::parse_result result = toml::parse(text);
    if (result) {
        out << toml::json_formatter(result.table());
    } else {
        const toml::source_position &at = result.error().source().begin;
        out << at.line << ':' << at.column << ": " << result.error().description();
    }
    const std::string answer = out.str();
    if (fwrite(answer.data(), 1, answer.size(), stdout) != answer.size() || fflush(stdout) != 0)
        return 2;
    return result ? 0 : 1;
}
