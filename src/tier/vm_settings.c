/* Packs and reads the settings of a microVM. */
#include "tier/vm_settings.h"

#include "base/fs.h"

void vm_settings_free(struct vm_settings *settings)
{
    free(take_ptr(&settings->qemu));
    free(take_ptr(&settings->virtiofsd));
    free(take_ptr(&settings->host_name));
    free(take_ptr(&settings->remedy));
    strv_free(&settings->own_folders);
    strv_free(&settings->shared);
    strv_free(&settings->read_only);
    strv_free(&settings->exact_folders);
}

void vm_settings_pack(const struct vm_settings *settings, struct buf *out)
{
    for (size_t i = 0; i < VM_BOOT_FILES; i++)
        buf_put_string(out, settings->pins[i].hex);
    buf_put_string(out, settings->remedy);
    buf_put_string(out, settings->qemu);
    buf_put_string(out, settings->virtiofsd);
    buf_put_string(out, settings->host_name);
    buf_put_u8(out, settings->accelerated);
    buf_put_u8(out, settings->gated);
    buf_put_u8(out, settings->more_groups);
    buf_put_u32(out, settings->memory_mib);
    buf_put_u32(out, settings->cpus);
    buf_put_u32(out, settings->translation_mib);
    buf_put_u64(out, settings->processes);
    strv_pack(&settings->own_folders, out);
    strv_pack(&settings->shared, out);
    strv_pack(&settings->read_only, out);
    strv_pack(&settings->exact_folders, out);
}

static bool get_flag(struct cursor *in, bool *flag)
{
    uint8_t byte = 0;
    bool got = cursor_get_u8(in, &byte);
    *flag = byte;
    return got;
}

static bool unpack(struct vm_settings *settings, struct cursor in)
{
    for (size_t i = 0; i < VM_BOOT_FILES; i++)
        if (!cursor_get_string(&in, settings->pins[i].hex, sizeof settings->pins[i].hex))
            return false;
    return cursor_dup_string(&in, &settings->remedy) && cursor_dup_string(&in, &settings->qemu) &&
           cursor_dup_string(&in, &settings->virtiofsd) &&
           cursor_dup_string(&in, &settings->host_name) && get_flag(&in, &settings->accelerated) &&
           get_flag(&in, &settings->gated) && get_flag(&in, &settings->more_groups) &&
           cursor_get_u32(&in, &settings->memory_mib) && cursor_get_u32(&in, &settings->cpus) &&
           cursor_get_u32(&in, &settings->translation_mib) &&
           cursor_get_u64(&in, &settings->processes) && strv_unpack(&settings->own_folders, &in) &&
           strv_unpack(&settings->shared, &in) && strv_unpack(&settings->read_only, &in) &&
           strv_unpack(&settings->exact_folders, &in) && in.left == 0;
}

int vm_settings_read(struct vm_settings *settings, const char *path, struct error *err)
{
    cleanup_buf struct buf packed = BUF_INIT(VM_SETTINGS_MAX_BYTES);
    if (fs_read_trusted(path, &packed) < 0)
        return error_set(err, errno, "cannot read '%s'", path);
    return unpack(settings, buf_cursor(&packed)) ? 0 : error_set(err, 0, "'%s' is malformed", path);
}
