fn main() -> std::process::ExitCode {
    flakesight::run()
}
