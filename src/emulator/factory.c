#include "emulator/factory.h"

#include "gige/registers.h"

enum {
    REG_VERSION = 0x0,
    REG_DEVICE_MODE = 0x4,
    REG_IP_OPTIONS = 0x10,
    REG_IP_CONFIGURATION = 0x14,
    REG_IP_ADDRESS = 0x24,
    REG_NETMASK = 0x34,
    REG_USER_NAME = 0xe8,
    REG_XML_URL = 0x200,
    REG_N_INTERFACES = 0x600,
    REG_N_STREAMS = 0x904,
    REG_N_ACTION_SIGNALS = 0x908,
};

/* A user's name, a serial number, WRITEMEM, and several registers in one request. */
#define CAPABILITY_BASICS 0xc0000003U

static const struct {
    uint32_t address;
    uint32_t value;
    RegisterAccess access;
} words[] = {
    {REG_VERSION, 0x00020000, ACCESS_READ_ONLY},
    {REG_DEVICE_MODE, 0x80000001, ACCESS_READ_ONLY}, /* big endian, UTF-8 */
    {REG_IP_OPTIONS, 0x7, ACCESS_READ_ONLY},
    {REG_IP_CONFIGURATION, 0x5, ACCESS_ANY}, /* a persistent address */
    {REG_N_INTERFACES, 1, ACCESS_READ_ONLY},
    {REG_N_STREAMS, 1, ACCESS_READ_ONLY},
    {REG_N_ACTION_SIGNALS, 1, ACCESS_READ_ONLY},
    {REG_CAPABILITY,
     CAPABILITY_BASICS | CAPABILITY_RESEND | CAPABILITY_ACTION | CAPABILITY_SCHEDULED_ACTION |
         CAPABILITY_STATUS_2_0 | CAPABILITY_PTP | CAPABILITY_UNCONDITIONAL_ACTION,
     ACCESS_READ_ONLY},
    {REG_HEARTBEAT_MS, 3000, ACCESS_ANY},
    {REG_STREAM_PACKET_SIZE, 1500, ACCESS_ANY},
};

static void set_text(RegisterMap *registers, uint32_t address, uint32_t room, const char *text)
{
    register_map_write(registers, (RegisterSpan){address, MIN(strlen(text), room - 1)}, text);
}

void factory_set_bootstrap(RegisterMap *registers, const NodeMap *nodes,
                           const CameraOptions *options, Ipv4 netmask, size_t xml_bytes)
{
    register_map_restrict(registers, (RegisterSpan){0, REG_USER_NAME}, ACCESS_READ_ONLY);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        register_map_set(registers, words[i].address, words[i].value);
        register_map_restrict(registers, (RegisterSpan){words[i].address, 4}, words[i].access);
    }
    register_map_set64(registers, REG_MAC_HIGH, camera_options_mac(options));
    register_map_set(registers, REG_IP_ADDRESS, options->camera->address.bits);
    register_map_set(registers, REG_NETMASK, netmask.bits);

    g_autofree char *serial = g_strdup_printf("EMU%08X", options->camera->address.bits);
    g_autofree char *url = g_strdup_printf("Local:camera.xml;%x;%zx", XML_ADDRESS, xml_bytes);
    g_autofree char *vendor =
        g_strdelimit(g_strdup(node_map_attribute(nodes, "VendorName")), "_", ' ');
    set_text(registers, REG_VENDOR_NAME, 32, vendor);
    set_text(registers, REG_MODEL_NAME, 32, node_map_attribute(nodes, "ModelName"));
    set_text(registers, REG_DEVICE_VERSION, 32, "rigrec emulator " RIGREC_VERSION);
    set_text(registers, REG_SERIAL_NUMBER, 16, serial);
    set_text(registers, REG_XML_URL, 512, url);
}

static const struct {
    const char *feature;
    const char *word;
} choices[] = {
    {"TriggerSelector", "FrameStart"},
    {"PixelFormat", "BayerRG8"},
    {"ExposureAuto", "Continuous"},
    {"GainAuto", "Continuous"},
};

static const struct {
    const char *feature;
    double value;
} numbers[] = {
    {"ExposureTime", 5000}, {"AcquisitionFrameRate", 10}, {"PTPSyncFrameRate", 10},
    {"Gamma", 1},           {"EmulatorPulseLead", 50000},
};

void factory_set_features(NodeMap *nodes, const CameraOptions *options)
{
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        node_set_word(node_map_find(nodes, choices[i].feature), choices[i].word);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        node_set_number(node_map_find(nodes, numbers[i].feature), numbers[i].value);
    }
    node_set_integer(node_map_find(nodes, "Width"), options->sensor_width);
    node_set_integer(node_map_find(nodes, "Height"), options->sensor_height);
}
