#include "camera/observer.h"

#include "base/error.h"
#include "camera/channel.h"
#include "gige/registers.h"

enum { URL_BYTES = 512, MAX_DESCRIPTION_BYTES = 32 << 20, SMALLEST_ZIP_BYTES = 22 };

/* An ArvDevice, so that Aravis evaluates the description over our channel. */
struct Observer {
    ArvDevice device;
    Channel channel;
    ArvGc *nodes;
    Genicam genicam;
    char serial[DEVICE_TEXT_BYTES];
};

static ArvGc *get_nodes(ArvDevice *device)
{
    return ((Observer *)device)->nodes;
}

static gboolean read_memory(ArvDevice *device, guint64 address, guint32 bytes, void *data,
                            GError **error)
{
    return channel_read_memory(&((Observer *)device)->channel, (uint32_t)address, bytes, data,
                               error);
}

static gboolean read_register(ArvDevice *device, guint64 address, guint32 *value, GError **error)
{
    return channel_read_register(&((Observer *)device)->channel, (uint32_t)address, value, error);
}

static gboolean write_register(ArvDevice *device G_GNUC_UNUSED, guint64 address G_GNUC_UNUSED,
                               guint32 value G_GNUC_UNUSED, GError **error)
{
    return fail(error, "that needs control of the camera");
}

static gboolean write_memory(ArvDevice *device, guint64 address, guint32 bytes,
                             void *data G_GNUC_UNUSED, GError **error)
{
    return write_register(device, address, bytes, error);
}

static void init_class(void *class, void *data G_GNUC_UNUSED)
{
    ArvDeviceClass *device = class;
    device->get_genicam = get_nodes;
    device->read_memory = read_memory;
    device->read_register = read_register;
    device->write_memory = write_memory;
    device->write_register = write_register;
}

static void *register_type(void *type)
{
    *(GType *)type =
        g_type_register_static_simple(ARV_TYPE_DEVICE, "RigrecObserver", sizeof(ArvDeviceClass),
                                      init_class, sizeof(Observer), NULL, 0);
    return NULL;
}

static GBytes *unzip(GBytes *archive, GError **error)
{
    size_t bytes = g_bytes_get_size(archive);
    ArvZip *zip = arv_zip_new(g_bytes_get_data(archive, NULL), bytes);
    const GSList *files = arv_zip_get_file_list(zip);
    void *xml =
        files != NULL ? arv_zip_get_file(zip, arv_zip_file_get_name(files->data), &bytes) : NULL;
    arv_zip_free(zip);
    if (xml == NULL) {
        error_set(error, RIGREC_ERROR_FAILED, "its description is a broken zip file");
        return NULL;
    }
    return g_bytes_new_take(xml, bytes);
}

/* The URL reads "Local:camera.zip;ADDRESS;LENGTH", in hex. No other kind is followed. */
static GBytes *download_description(Channel *channel, GError **error)
{
    char url[URL_BYTES + 1] = {0};
    if (!channel_read_memory(channel, REG_XML_URL, URL_BYTES, url, error)) {
        return NULL;
    }
    g_auto(GStrv) parts = g_strsplit(url, ";", 3);
    bool local = g_ascii_strncasecmp(url, "local:", 6) == 0 && g_strv_length(parts) == 3;
    uint64_t bytes = local ? g_ascii_strtoull(parts[2], NULL, 16) : 0;
    if (bytes < SMALLEST_ZIP_BYTES || bytes > MAX_DESCRIPTION_BYTES) {
        error_set(error, RIGREC_ERROR_FAILED, "it does not hold its own GenICam description");
        return NULL;
    }
    void *data = g_malloc0(bytes);
    g_autoptr(GBytes) file = g_bytes_new_take(data, bytes);
    uint32_t address = (uint32_t)g_ascii_strtoull(parts[1], NULL, 16);
    if (!channel_read_memory(channel, address, bytes, data, error)) {
        return NULL;
    }
    return memcmp(data, "PK", 2) == 0 ? unzip(file, error) : g_steal_pointer(&file);
}

static bool load(Observer *observer, GError **error)
{
    char serial[16];
    if (!channel_read_memory(&observer->channel, REG_SERIAL_NUMBER, sizeof serial, serial, error)) {
        return false;
    }
    device_text_decode(serial, sizeof serial, observer->serial);
    g_autoptr(GBytes) xml = download_description(&observer->channel, error);
    if (xml == NULL) {
        return false;
    }
    const char *text = g_bytes_get_data(xml, NULL);
    g_autoptr(GMutexLocker) turn = genicam_parser_turn();
    observer->nodes = arv_gc_new(&observer->device, text, strnlen(text, g_bytes_get_size(xml)));
    return observer->nodes != NULL || fail(error, "its GenICam description cannot be parsed");
}

Observer *observer_open(const char *interface, Ipv4 host, Ipv4 address, GError **error)
{
    static GOnce once = G_ONCE_INIT;
    static GType type;
    g_once(&once, register_type, &type);
    g_autoptr(Observer) observer = g_object_new(type, NULL);
    observer->genicam.device = &observer->device;
    bool opened =
        channel_open(&observer->channel, interface, host, address, error) && load(observer, error);
    return opened ? g_steal_pointer(&observer) : NULL;
}

void observer_free(Observer *observer)
{
    g_clear_object(&observer->nodes);
    channel_close(&observer->channel);
    g_object_unref(observer);
}

Genicam *observer_genicam(Observer *observer)
{
    return &observer->genicam;
}

const char *observer_serial(const Observer *observer)
{
    return observer->serial;
}

bool observer_lost_camera(const Observer *observer)
{
    return observer->channel.silent;
}
