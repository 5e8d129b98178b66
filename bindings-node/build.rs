//! Links the addon so that Node supplies its symbols when loading it.

fn main() {
    napi_build::setup();
}
