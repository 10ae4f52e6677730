/* Works out why this machine refuses to make a cell. */
#include "cell/diagnose.h"

#include "base/fs.h"
#include "base/places.h"
#include "base/text.h"

#include <sys/prctl.h>
#include <sys/utsname.h>

static bool setting_is(const char *path, const char *value)
{
    cleanup_buf struct buf text = BUF_INIT(64);
    return fs_read_trusted(path, &text) == 0 && streq(buf_text(&text), value);
}

/* WSL 1 is no Linux kernel at all; its release ends so. WSL 2's holds "microsoft". */
static bool is_wsl1(void)
{
    struct utsname system;
    return uname(&system) == 0 && ends_with(system.release, "-Microsoft");
}

static int hint_apparmor(struct error *err)
{
    struct error unused;
    cleanup_free char *profile = places_own_file("apparmor-profile", &unused);
    cleanup_free char *quoted = text_shell_word(profile ? profile : "apparmor-profile");
    return error_hint(err,
                      "AppArmor restricts user namespaces here. Allow them for riegel alone:\n"
                      "  sudo install -m 644 %s /etc/apparmor.d/riegel\n"
                      "  sudo apparmor_parser -r /etc/apparmor.d/riegel",
                      quoted);
}

static int hint_sysctl(struct error *err, const char *setting)
{
    return error_hint(err,
                      "user namespaces are switched off here. Switch them on:\n"
                      "  echo '%s' | sudo tee /etc/sysctl.d/60-riegel.conf && sudo sysctl --system",
                      setting);
}

int diagnose_refusal(struct error *err)
{
    bool refused = err->code == EPERM || err->code == EACCES || err->code == ENOSYS ||
                   err->code == EINVAL || err->code == ENOSPC;
    if (err->hint[0] || !refused)
        return -1;
    if (is_wsl1())
        return error_hint(err,
                          "WSL 1 has no namespaces. In Windows, run: wsl --set-version NAME 2");
    if (setting_is("/proc/sys/user/max_user_namespaces", "0\n"))
        return hint_sysctl(err, "user.max_user_namespaces = 15000");
    if (setting_is("/proc/sys/kernel/unprivileged_userns_clone", "0\n"))
        return hint_sysctl(err, "kernel.unprivileged_userns_clone = 1");
    /* A container shows the host's AppArmor setting, but its own filter is met first. */
    bool in_container = access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0;
    if (setting_is("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n") &&
        !(in_container && prctl(PR_GET_SECCOMP) > 0))
        return hint_apparmor(err);
    if (in_container && err->code != ENOSPC)
        return error_hint(err, "this container forbids it. Start the container with:\n"
                               "  --security-opt seccomp=unconfined --security-opt "
                               "apparmor=unconfined --security-opt systempaths=unconfined");
    if (err->code == ENOSPC)
        return error_hint(err, "a limit in /proc/sys/user or fs.mount-max is reached; raise it, or "
                               "end other runs");
    return error_hint(err, "something around riegel forbids this step, such as another sandbox; "
                           "'riegel doctor' tries each feature that a cell needs");
}
