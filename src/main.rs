fn main() -> std::process::ExitCode {
    ooinstall::run(Vec::new())
}
