//! The way to a provider: through a proxy, or past a company's own certificate authority.

use std::io::{BufRead, BufReader, Read, Write, copy};
use std::net::{Shutdown, TcpListener, TcpStream};

use pillion_testkit::{Run, Scratch, assert_has, assert_lacks};

use crate::done;

/// A SOCKS5 proxy that takes a host's name, and leads every connection to `target`.
fn socks_proxy(target: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let relay = |mut from: TcpStream, mut to: TcpStream| {
        std::thread::spawn(move || copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write)))
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let take = |count: u8| {
                let mut bytes = vec![0; count.into()];
                (&client).read_exact(&mut bytes).unwrap();
                bytes
            };
            let method_count = take(2)[1];
            take(method_count);
            (&client).write_all(&[5, 0]).unwrap();
            let name_length = take(5)[4];
            take(name_length + 2);
            (&client).write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
            let server = TcpStream::connect(&target).unwrap();
            relay(client.try_clone().unwrap(), server.try_clone().unwrap());
            relay(server, client);
        }
    });
    format!("socks5h://{address}")
}

fn use_provider(scratch: &Scratch, url: &str) {
    let settings = format!("model = 'far/one'\nproviders.far = {{ base_url = '{url}', retries = 0 }}");
    std::fs::write(scratch.settings_file(), settings).unwrap();
}

#[test]
fn a_socks_proxy_is_used_and_one_that_hangs_up_is_named() {
    let scratch = Scratch::with(&[]);
    use_provider(&scratch, "http://model.invalid/v1");
    scratch.model.script([done()]);
    let proxy = socks_proxy(scratch.model.origin().replace("http://", ""));
    scratch.run_with_variables(&["exec", "go"], &[("ALL_PROXY", &proxy)]).exits(0);
    assert_eq!(scratch.model.last().header("host"), Some("model.invalid"));

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("socks5h://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let run = scratch.run_with_variables(&["exec", "go"], &[("ALL_PROXY", &proxy)]).exits(75);
    assert_has!(run.stderr, "the proxy that ALL_PROXY names");
}

const TLS_SERVER: &str = "
import http.server, ssl
server = http.server.ThreadingHTTPServer(('127.0.0.1', 0), http.server.BaseHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain('own.crt', 'own.private')
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
import sys, threading
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.stdin.read()
";

#[test]
#[ignore = "needs Python and OpenSSL"]
fn an_unknown_certificate_authority_names_the_variable_that_cures_it() {
    let scratch = Scratch::with(&[]);
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout own.private -out own.crt \
                   -subj /CN=own -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    Run::of(scratch.command("openssl").args(request.split_whitespace()).spawn().unwrap()).exits(0);
    // It ends when its input closes.
    let mut server = scratch.command("python3").args(["-c", TLS_SERVER]).spawn().unwrap();
    let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    use_provider(&scratch, &format!("https://127.0.0.1:{port}/v1"));

    let said = scratch.run(&["exec", "go"]).exits(1).stderr;
    assert_has!(said, "set SSL_CERT_FILE");
    let trusting = scratch.run_with_variables(&["exec", "go"], &[("SSL_CERT_FILE", "own.crt")]);
    assert_lacks!(trusting.stderr, "certificate");
    drop(server.stdin.take());
    server.wait().unwrap();
}
