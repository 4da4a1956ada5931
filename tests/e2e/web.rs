//! `fetch` and `web_search`, against the test's own loopback servers.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, results, results_in};

struct Site {
    host: String,
    visits: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// Each page has its path, its status with any headers, and its body. One whose body is `endless` never ends.
    fn with(pages: &[(&str, &str, &str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { host: listener.local_addr().unwrap().to_string(), visits: Arc::default() };
        let pages: Vec<[String; 3]> =
            pages.iter().map(|&(path, head, body)| [path, head, body].map(str::to_owned)).collect();
        let visits = site.visits.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let path = head[0].split(' ').nth(1).unwrap().to_owned();
                let [_, status, body] = pages.iter().find(|[known, ..]| *known == path).unwrap();
                visits.lock().unwrap().push(path);
                let _ = write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}");
                while body == "endless" && stream.write_all("é\n".repeat(10_000).as_bytes()).is_ok() {}
            }
        });
        site
    }

    fn fetch(&self, path: &str) -> Reply {
        fetch(&format!("http://{}{path}", self.host))
    }

    fn visits(&self) -> usize {
        self.visits.lock().unwrap().len()
    }
}

const HTML: &str = "200 OK\r\ncontent-type: text/html";

fn fetch(url: &str) -> Reply {
    Reply::tool("fetch", json!({ "url": url }))
}

#[test]
fn a_page_comes_as_markdown_within_bounds() {
    let page = "<nav>Menu</nav><script>code()</script><h1>Title</h1><p>A <a href='/b'>link</a><img alt=dot src='data:image/png;base64,AAAA'></p><pre><code>let x;</code></pre>";
    let site = Site::with(&[
        ("/a", HTML, page),
        ("/moved", "301 Moved\r\nlocation: /a", ""),
        ("/loop", "302 Found\r\nlocation: /loop", ""),
        ("/file", "302 Found\r\nlocation: file:///a", ""),
        ("/gone", "404 Not Found", "Try the index"),
        ("/binary", "200 OK\r\ncontent-type: application/zip", "PK\0\0"),
        (
            "/table",
            HTML,
            "<table><thead><tr><th>A<th>B</thead>\n<tr><td>a long cell<td>x|y\n<tr><td>1<td>2</table>",
        ),
        ("/deep", HTML, &"<span>".repeat(5000)),
        ("/endless", "200 OK\r\ncontent-type: text/plain", "endless"),
    ]);
    let scratch = Scratch::with(&[]);
    scratch.configure("permissions.allow = ['fetch(127.0.0.1)']");
    let paths = ["/a", "/moved", "/loop", "/file", "/gone", "/binary", "/table", "/deep", "/endless"];
    let said = results(&scratch, paths.map(|path| site.fetch(path)).into_iter().chain([fetch("file:///a")]));
    assert_eq!(said[0], "# Title\n\nA [link](/b)![dot]\n\n```\nlet x;\n```");
    let expected = [
        "/a]\n# Title",
        "redirects over 8 times",
        "it redirects to file:///a, and only http and https are fetched",
        "it answered 404 Not Found. Try the index",
        "it is no text, but application/zip",
        "| A | B |\n| a long cell | x\\|y |\n| 1 | 2 |",
        "nests deeper than 256 levels",
        "é\n[Only the first 5 MiB were read.]",
        "only http and https",
    ];
    said[1..].iter().zip(expected).for_each(|(said, expected)| assert_has!(said, expected));
    assert!(said[8].len() < 128 << 10);
}

#[test]
fn a_private_address_asks_in_every_mode_and_after_a_redirect() {
    let inner = Site::with(&[("/", HTML, "Inside")]);
    let outer = Site::with(&[("/", &format!("302 Found\r\nlocation: http://{}/", inner.host), "")]);
    let scratch = Scratch::with(&[]);
    scratch.configure(&format!("permissions.allow = ['fetch(*)', 'fetch({})']", outer.host));
    for denied in results(&scratch, [inner.fetch("/"), outer.fetch("/")]) {
        assert_has!(denied, &format!("a private address; --allow 'fetch({})'", inner.host));
    }
    assert_eq!((outer.visits(), inner.visits()), (1, 0));

    scratch.model.script([outer.fetch("/"), inner.fetch("/"), done()]);
    let mut client = AcpClient::start(&scratch, "plan");
    let (turn, question) = (client.begin("go"), client.question());
    assert_eq!(
        question["params"]["toolCall"]["title"],
        format!("Fetch http://{}/, after a redirect", inner.host)
    );
    client.choose(&question, "allow_always");
    client.finish(turn);
    assert_eq!(scratch.model.last().result(), "Inside");

    scratch.configure(&format!(
        "permissions = {{ allow = ['fetch(127.0.0.1)'], deny = ['fetch(http://{}/)'] }}",
        inner.host
    ));
    assert_has!(results(&scratch, [outer.fetch("/")])[0], "Forbidden: the user's rule");
    assert_eq!(inner.visits(), 2);
}

#[test]
fn a_search_goes_to_the_configured_searxng() {
    let found = json!({ "results": [{ "title": "Ropes", "url": "https://example.com/ropes", "content": "All\nabout them" }] });
    let site = Site::with(&[
        ("/search?q=ropes+%26+knots&format=json", "200 OK", &found.to_string()),
        ("/search?q=off&format=json", "403 Forbidden", ""),
    ]);
    let (scratch, search) =
        (Scratch::with(&[]), |query: &str| Reply::tool("web_search", json!({ "query": query })));
    assert_has!(results(&scratch, [search("ropes")])[0], "`web.searxng`");
    assert_lacks!(scratch.model.last().tools().join(" "), "web_search");

    scratch.configure(&format!("web.searxng = 'http://{}/'", site.host));
    assert_has!(results_in("suggest", &scratch, [search("ropes")])[0], "--allow 'web_search'");
    let said = results_in("auto-edit", &scratch, [search("ropes & knots"), search("off")]);
    assert_eq!(said[0], "Ropes\nhttps://example.com/ropes\nAll about them");
    assert_has!(said[1], "must list `json`");
    assert_has!(scratch.model.last().tools().join(" "), "web_search");
}

#[test]
fn always_allow_holds_for_the_later_fetches_of_the_same_reply() {
    let (scratch, site) = (Scratch::with(&[]), Site::with(&[("/", "200 OK", "Hello.")]));
    let url = json!({ "url": format!("http://{}/", site.host) });
    let twelve = (0..12).fold(Reply::default(), |reply, _| reply.call("fetch", url.clone()));
    scratch.model.script([twelve, done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    // Eight run at once, and those have asked before the first answer.
    for _ in 0..8 {
        let question = client.question();
        client.choose(&question, "allow_always");
    }
    let asked = |client: &AcpClient| client.wire.params("session/request_permission").len();
    client.until(|client| client.wire.response(turn).is_some() || asked(client) > 8);
    assert_eq!(asked(&client), 8);
}
