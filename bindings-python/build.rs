//! Links the extension so that Python supplies its symbols when loading it.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
