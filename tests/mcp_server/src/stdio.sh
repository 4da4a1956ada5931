# An MCP server on stdio that needs only sh. It knows only `initialize`, or with MODERN=1 only 2026-07-28.
# With LOG=FILE it appends each line that it gets. EXTRA_TOOLS is JSON for the end of its list, and `die`
# writes SECRET to stderr. Texts must hold no quote. Its tools:
#   echo {text}   gives the text                 variable {text}   gives that variable, or "unset"
#   pid           gives its process id           spawn             starts a sleeper, and gives that one's id
#   hang          never answers                  freeze            stops reading, and so answers no ping
#   die           exits with code 3              slow              reports progress for 4 s, then answers
#   roots         gives the client's first root  grow              adds the tool `grown`

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
result() { send "\"id\":$id,\"result\":{${MODERN:+\"resultType\":\"complete\",}$1}"; }
refuse() { send "\"id\":$id,\"error\":{\"code\":$1,\"message\":\"$2\"}"; }
say() { result "\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]"; }
# Sets `value` to the last field of that name in the line.
field() {
    case $line in
    *"\"$1\":"*) value=${line##*"\"$1\":"} ;;
    *) value= ;;
    esac
    case $value in
    \"*) value=${value#\"} value=${value%%\"*} ;;
    *) value=${value%%[,\}]*} ;;
    esac
}

tools="echo variable pid spawn hang freeze die slow roots"
capabilities='"capabilities":{"tools":{"listChanged":true}}'

call() {
    field text
    case $line in
    *'"name":"echo"'*) say "$value" ;;
    *'"name":"variable"'*) say "$(printenv "$value" || echo unset)" ;;
    *'"name":"pid"'*) say $$ ;;
    *'"name":"spawn"'*)
        sleep 600 &
        say $!
        ;;
    *'"name":"hang"'*) ;;
    *'"name":"freeze"'*) sleep 600 ;;
    *'"name":"die"'*)
        echo "dying${SECRET:+ with $SECRET}" >&2
        exit 3
        ;;
    *'"name":"slow"'*)
        field progressToken
        for step in $(seq 20); do
            sleep 0.2
            send "\"method\":\"notifications/progress\",\"params\":{\"progressToken\":$value,\"progress\":$step}"
        done
        say 'done'
        ;;
    *'"name":"roots"'*)
        if [ -z "$MODERN" ]; then
            send '"id":"roots","method":"roots/list"'
            read -r line
        fi
        case $line in
        *'"uri"'*) field uri && say "$value" ;;
        *) send "\"id\":$id,\"result\":{\"resultType\":\"input_required\",\"inputRequests\":{\"r\":{\"method\":\"roots/list\"}}}" ;;
        esac
        ;;
    *'"name":"grow"'*)
        tools="$tools grown"
        send '"method":"notifications/tools/list_changed"'
        say grew
        ;;
    *) refuse -32602 "Unknown tool" ;;
    esac
}

while read -r line; do
    [ -z "$LOG" ] || printf '%s\n' "$line" >>"$LOG"
    field id && id=$value
    field method
    case $value,$MODERN in
    notifications/*) ;;
    initialize,) result "\"protocolVersion\":\"2025-06-18\",$capabilities,\"serverInfo\":{\"name\":\"sh\",\"version\":\"1\"}" ;;
    server/discover,) ;;
    server/discover,1) result "\"supportedVersions\":[\"2026-07-28\"],$capabilities,\"ttlMs\":0,\"cacheScope\":\"private\"" ;;
    subscriptions/listen,1) ;;
    ping,) result "" ;;
    tools/list,*)
        list=
        for name in grow $tools; do
            list="$list${list:+,}{\"name\":\"$name\",\"inputSchema\":{\"type\":\"object\"}}"
        done
        result "\"tools\":[$list$EXTRA_TOOLS]"
        ;;
    tools/call,*) call ;;
    *) refuse -32601 "Method not found" ;;
    esac
done
