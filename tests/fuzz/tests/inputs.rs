//! The fuzzer's starting points, and each input that has shown a fault.

#[test]
fn every_kept_input_passes() {
    for (parser, check) in pillion_fuzz::CHECKS {
        for file in std::fs::read_dir(format!("{}/inputs/{parser}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            let path = file.unwrap().path();
            println!("{}", path.display());
            check(&std::fs::read(path).unwrap());
        }
    }
}
