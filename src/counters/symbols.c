#include "counters/symbols.h"

#include "base/memory.h"
#include "base/text.h"
#include "counters/fields.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct function {
    uint64_t start, end;
    const char *name;
    char *readable_name;
};

struct symbols {
    Dwfl *session;
    Dwfl_Module *module;
    struct function *functions; /* by address; libdw's own search is linear */
    size_t function_count;
    Dwarf_Die *last_unit;
};

static int by_start(const void *a, const void *b) {
    const struct function *left = a;
    const struct function *right = b;
    /* Of several names for one function, the last is used, and that should be the plainest. */
    return left->start != right->start ? (left->start < right->start ? -1 : 1)
                                       : (right->name[0] == '_') - (left->name[0] == '_');
}

struct symbols *symbols_open(const char *path) {
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    /* With this set, libdw would fetch debug files over the network. */
    unsetenv("DEBUGINFOD_URLS");
    struct symbols *symbols = allocate(1, sizeof *symbols);
    symbols->session = allocated(dwfl_begin(&callbacks));
    if (path[0] == '/')
        symbols->module = dwfl_report_elf(symbols->session, path, path, -1, 0, true);
    dwfl_report_end(symbols->session, NULL, NULL);
    int count = symbols->module ? dwfl_module_getsymtab(symbols->module) : 0;
    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start = 0;
        const char *name =
            dwfl_module_getsym_info(symbols->module, i, &symbol, &start, NULL, NULL, NULL);
        if (name && name[0] && symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
            (GELF_ST_TYPE(symbol.st_info) == STT_FUNC ||
             GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC))
            *APPEND(symbols->functions, symbols->function_count) =
                (struct function){start, start + symbol.st_size, name, NULL};
    }
    if (symbols->function_count)
        qsort(symbols->functions, symbols->function_count, sizeof *symbols->functions, by_start);
    return symbols;
}

void symbols_close(struct symbols *symbols) {
    for (size_t i = 0; i < symbols->function_count; i++)
        free(symbols->functions[i].readable_name);
    free(symbols->functions);
    dwfl_end(symbols->session);
    free(symbols);
}

/* A segment's address differs from its offset by an amount that depends on the linker. */
uint64_t symbols_address(const struct symbols *symbols, uint64_t file_offset) {
    GElf_Addr bias = 0;
    Elf *elf = symbols->module ? dwfl_module_getelf(symbols->module, &bias) : NULL;
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && file_offset >= segment.p_offset &&
            file_offset - segment.p_offset < segment.p_filesz)
            return file_offset - segment.p_offset + segment.p_vaddr + bias;
    return 0;
}

/* Wherever a C++ program runs, its runtime is there to read its names. */
static char *demangled(const char *name) {
    void *runtime = text_starts_with(name, "_Z") ? dlopen("libstdc++.so.6", RTLD_LAZY) : NULL;
    char *(*demangle)(const char *, char *, size_t *, int *) =
        runtime ? (__typeof__(demangle))dlsym(runtime, "__cxa_demangle") : NULL;
    return demangle ? demangle(name, NULL, NULL, &(int){0}) : NULL;
}

static struct function *function_at(const struct symbols *symbols, uint64_t address) {
    size_t after = 0;
    for (size_t end = symbols->function_count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (symbols->functions[middle].start <= address)
            after = middle + 1;
        else
            end = middle;
    }
    return after && address < symbols->functions[after - 1].end ? &symbols->functions[after - 1]
                                                                : NULL;
}

const char *symbols_function(struct symbols *symbols, uint64_t file_offset) {
    struct function *function = function_at(symbols, symbols_address(symbols, file_offset));
    if (!function)
        return NULL;
    if (!function->readable_name)
        function->readable_name = demangled(function->name);
    return function->readable_name ? function->readable_name : function->name;
}

static char *full_path(Dwarf_Die *unit, const char *file) {
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    return file[0] == '/' || !folder ? text_of("%s", file) : text_of("%s/%s", folder, file);
}

/* Units are searched by their ranges, since clang leaves out the index that libdw would use. */
char *symbols_line(struct symbols *symbols, uint64_t file_offset, int *line) {
    Dwarf_Addr bias = 0;
    if (!symbols->module || !dwfl_module_getdwarf(symbols->module, &bias))
        return NULL;
    Dwarf_Addr address = symbols_address(symbols, file_offset) - bias;
    Dwarf_Die *unit = symbols->last_unit;
    if (!unit || dwarf_haspc(unit, address) <= 0)
        unit = dwfl_module_addrdie(symbols->module, address + bias, &bias);
    if (!unit || dwarf_haspc(unit, address) <= 0)
        for (unit = NULL; (unit = dwfl_module_nextcu(symbols->module, unit, &bias)) &&
                          dwarf_haspc(unit, address) <= 0;) {
        }
    symbols->last_unit = unit;
    Dwarf_Line *found = unit ? dwarf_getsrc_die(unit, address) : NULL;
    const char *file = found && dwarf_lineno(found, line) == 0 && *line > 0
                           ? dwarf_linesrc(found, NULL, NULL)
                           : NULL;
    if (!file)
        return NULL;
    return full_path(unit, file);
}

static bool is_system_header(const char *path) {
    return path && text_starts_with(path, "/usr/") && strstr(path, "/include/");
}

char *symbols_own_line(struct symbols *symbols, uint64_t file_offset, int *line) {
    char *path = symbols_line(symbols, file_offset, line);
    Dwarf_Addr bias = 0;
    Dwarf_Files *files = NULL;
    AUTO_FREE Dwarf_Die *innermost = NULL;
    AUTO_FREE Dwarf_Die *scopes = NULL;
    if (!is_system_header(path) || !dwfl_module_getdwarf(symbols->module, &bias) ||
        dwarf_getsrcfiles(symbols->last_unit, &files, NULL) != 0 ||
        dwarf_getscopes(symbols->last_unit, symbols_address(symbols, file_offset) - bias,
                        &innermost) <= 0)
        return path;
    int count = dwarf_getscopes_die(innermost, &scopes);
    for (int i = 0; i < count && is_system_header(path); i++) {
        Dwarf_Attribute attribute;
        Dwarf_Word file = 0;
        Dwarf_Word number = 0;
        if (dwarf_formudata(dwarf_attr(&scopes[i], DW_AT_call_file, &attribute), &file) != 0 ||
            dwarf_formudata(dwarf_attr(&scopes[i], DW_AT_call_line, &attribute), &number) != 0 ||
            !dwarf_filesrc(files, file, NULL, NULL))
            continue;
        free(path);
        path = full_path(symbols->last_unit, dwarf_filesrc(files, file, NULL, NULL));
        *line = (int)number;
    }
    return path;
}

struct code symbols_code(struct symbols *symbols, uint64_t file_offset) {
    uint64_t address = symbols_address(symbols, file_offset);
    const struct function *function = function_at(symbols, address);
    Dwarf_Addr start = function ? function->start : 0;
    Dwarf_Addr end = function ? function->end : 0;
    Dwarf_Addr bias = 0;
    Dwarf_CFI *rules = address && !function ? dwfl_module_eh_cfi(symbols->module, &bias) : NULL;
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (rules && dwarf_cfi_addrframe(rules, address - bias, &frame) == 0 &&
        dwarf_frame_info(frame, &start, &end, NULL) >= 0) {
        start += bias;
        end += bias;
    }
    size_t file_bytes = 0;
    const char *file =
        end > start ? elf_rawfile(dwfl_module_getelf(symbols->module, &bias), &file_bytes) : NULL;
    uint64_t first_offset = file_offset - (address - start);
    if (!file || first_offset > file_bytes || end - start > file_bytes - first_offset)
        return (struct code){0};
    return (struct code){(const uint8_t *)file + first_offset, end - start, start};
}

uint64_t symbols_page_address(const struct symbols *symbols, uint64_t file_offset) {
    GElf_Addr bias = 0;
    Elf *elf = symbols->module ? dwfl_module_getelf(symbols->module, &bias) : NULL;
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            file_offset < segment.p_offset + segment.p_filesz)
            return file_offset - segment.p_offset + segment.p_vaddr + bias;
    return 0;
}

bool symbols_cover(const struct symbols *symbols, uint64_t address) {
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    return symbols->module &&
           dwfl_module_info(symbols->module, NULL, &start, &end, NULL, NULL, NULL, NULL) &&
           address >= start && address < end;
}

struct label symbols_variable(struct symbols *symbols, uint64_t address) {
    GElf_Sym symbol;
    GElf_Off offset = 0;
    const char *name =
        dwfl_module_addrinfo(symbols->module, address, &offset, &symbol, NULL, NULL, NULL);
    if (!name || offset >= symbol.st_size)
        return label_of("%s", "");
    AUTO_FREE char *readable = demangled(name);
    /* A static variable in a function has a number after a dot. */
    return readable ? label_of("%s", readable) : label_of("%.*s", (int)strcspn(name, ".@"), name);
}

struct label symbols_field(struct symbols *symbols, uint64_t address, size_t bytes) {
    Dwarf_Addr bias = 0;
    struct label field = {""};
    for (Dwarf_Die *unit = NULL;
         !field.text[0] && (unit = dwfl_module_nextcu(symbols->module, unit, &bias));)
        field = field_at_address(unit, address - bias, bytes);
    return field;
}

void record_source(json_t *entry) {
    struct stat status;
    FILE *file = stat(get_text(entry, "file"), &status) == 0 && S_ISREG(status.st_mode)
                     ? fopen(get_text(entry, "file"), "re")
                     : NULL;
    AUTO_FREE char *text = NULL;
    size_t capacity = 0;
    json_int_t remaining = json_integer_value(json_object_get(entry, "line"));
    while (file && remaining && getline(&text, &capacity, file) >= 0)
        remaining--;
    put_text(entry, "source",
             text && !remaining ? label_of("%.160s", trim_end(text + strspn(text, " \t"))).text
                                : NULL);
    if (file)
        fclose(file);
}
