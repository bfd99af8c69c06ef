"""Ordinary ways for a secret to be on a screen. `§` stands for the value."""

HEADERS = [
    *("> Authorization: §", "> Authorization: Basic §", "Proxy-Authorization: Negotiate §"),
    *("curl -H 'Authorization: SSWS §' x", 'headers = {"Authorization": "Bearer §"}'),
    *('req.Header.Set("Authorization", "Key §")', "> X-Api-Key: §", "> PRIVATE-TOKEN: §"),
    *("> x-functions-key: §", "> X-Amz-Security-Token: §", "> X-Subscription-Key: §"),
    *("> Cookie: lang=en; tz=UTC; visitor=§", "< Set-Cookie: id=§; Path=/; HttpOnly"),
    *("curl -b 'JSESSIONID=§' x", "'cookie': 'a=1; b=§',", "X-Hub-Signature: §"),
    ".example.com\tTRUE\t/\tFALSE\t1900000000\tlogin\t§",
]
URLS = [
    *("postgres://app:§@db/app", "amqp://me@corp.example:§@mq:5672", "redis://:§@cache"),
    *("app:§@tcp(db:3306)/shop", "app:§@unix(/run/my.sock)/shop", "jdbc:oracle:thin:hr/§@db:1521"),
    *("host=db user=app password=§ sslmode=require", "Server=db;User Id=sa;Password=§;"),
    *("Uid=sa;Pwd=§;", "Endpoint=sb://x/;SharedAccessKeyName=a;SharedAccessKey=§"),
    *("https://x.example/v1?key=§", "GET /cb?state=1&access_token=§ HTTP/1.1", "/o?sv=1&sig=§"),
    *("/o?X-Amz-Expires=60&X-Amz-Signature=§", "next=%2Fin%3Ftoken%3D§", "mysql://u:§@/shop"),
    *(
        "proxy=bob:§@10.0.0.1:3128",
        "client_secret%22%3A%22§%22",
        "Sec-WebSocket-Protocol: bearer, §",
    ),
    '"url": "postgres:\\/\\/app:§@db"',
]
CONFIG = [
    *("API key: §", "AWS Secret Access Key [None]: §", "API_KEY_PROD=§", "APP_KEY=base64:§"),
    *("PASS=§", "client-key-data: §", "**Password:** §", "ENV DB_PASSWORD §", "DB_PW=§"),
    *("spring.datasource.password=§", "//registry.example/:_authToken=§", "TOKEN ?= §"),
    *('  psk="§"', "PresharedKey = §", "requirepass §", "  pass: §", "key = §", "salt: §"),
    *("db.example:5432:shop:app:§", "*:*:*:postgres:§", "10.0.0.5:5432:*:app:§"),
    *("login me password §", "machine x.example\nlogin me\npassword §", "enable secret §"),
    *("<password>§</password>", "<db:ApiKey>§</db:ApiKey>", '<add key="ApiKey" value="§" />'),
    *('<input name="csrf_token" type="hidden" value="§">', "Environment=SMTP_PASSWORD2=§"),
    *("bindpw §", "username admin password 0 §", "Passwort: §", "Password.....: §"),
    *('<property name="password">§</property>', "<Password><![CDATA[§]]></Password>"),
    *('variable "db_password" {\n  type = string\n  default = "§"\n}', '~ token = "old" -> "§"'),
    *("<key>Password</key>\n<string>§</string>", "<name>s3.secret.key</name>\n<value>§</value>"),
]
YAML = [
    *("- name: DB_PASSWORD\n  value: §", '│ - name: API_TOKEN │\n│   value: "§" │'),
    *("+  - name: SECRET_KEY\n+    value: §", "- {name: DB_PASSWORD, value: §}"),
    *("password: |\n  §", "token: >-\n  first\n  §", "password:\n  §", "api_keys:\n  - §"),
    *("data:\n  user: YWRtaW4=\n  dsn: §\nkind: Secret", "stringData:\n  admin: §"),
]
JSON = [
    *('"auth": "§"', '{"auths":{"r.example":{"auth":"§"}}}', '"SecretString": "§",'),
    *('{\\"password\\":\\"§\\"}', '{\\\\\\"apiKey\\\\\\": \\\\\\"§\\\\\\"}', '"dbPass": "§"'),
    *('{"Name": "/prod/db/password", "Type": "SecureString", "Value": "§"}', "{'pwd': '§'}"),
    *('{"value": "§", "key": "API_TOKEN"}', '{\\"name\\":\\"APP_SECRET\\",\\"value\\":\\"§\\"}'),
    *('"Name": "/prod/token",\n"Type": "SecureString",\n"Value": "§",', '"tokens": ["§"]'),
    *('"db_password": {\n  "sensitive": true,\n  "value": "§"\n}', '"out": "ok\\npassword=§\\n"'),
    "&quot;password&quot;:&quot;§&quot;",
]
SQL = [
    *("WITH PASSWORD '§';", 'ALTER USER a IDENTIFIED BY "§";', "CREATE USER a IDENTIFIED BY §;"),
    *("IDENTIFIED WITH mysql_native_password BY '§'", "UPDATE users SET password = '§'"),
    "INSERT INTO users (name, password, age) VALUES ('ann', 'x', 3), ('bob', '§', 4);",
    *("SET PASSWORD FOR a = PASSWORD('§');", "CREATE LOGIN a WITH PASSWORD = N'§'"),
]
COMMANDS = [
    *('curl -u "bob:§" x', "curl -ubob:§ x", "curl --user=:§ x", "mysql --password § app"),
    *("mysqldump -h db -u root -p§ app", "redis-cli  -a §", "docker login -u bob -p § r.example"),
    *("mongosh --host db -u bob -p '§'", "sshpass -p § ssh h", "sqlcmd -S db -U sa -P §"),
    *("ldapsearch -x -D cn=admin -w §", "keytool -list -storepass §", "unzip -P § a.zip"),
    *("openssl rsa -passin pass:§", "htpasswd -bc users bob §", "sqlplus hr/§@db", "7z x -p§ a.7z"),
    *("echo § | docker login --password-stdin", "echo 'bob:§' | chpasswd", "gpg --passphrase §"),
    *("aws configure set aws_secret_access_key §", "npm config set //r.example/:_authToken §"),
    *("kubectl create secret generic s --from-literal=password=§", "set -x API_TOKEN §"),
    *("smbclient -U bob%§ //h/s", "lftp -u bob,§ h", "http -a bob:§ h", "db:6379> AUTH default §"),
    *("agent register --pat §", "deploy --github-pat §", "tool --auth §", "sync -pwd §"),
    *("a1 LOGIN bob §", "define( 'AUTH_SALT',   '§' );", "upload --sas §"),
    *("vault login §", "net user bob § /add", "gh secret set API_KEY --body §"),
    *("printf '§' | docker secret create s -", 'ConvertTo-SecureString "§" -AsPlainText'),
    *("aws ssm put-parameter --name /db/password --value §", '$env:API_KEY = "§"'),
]
CODE = [
    *('password: Optional[str] = "§"', 'const apiKey: string = "§";', 'token := "§"'),
    *("define('DB_PASSWORD', '§');", '#define WIFI_PASSWORD "§"', "'secret' => '§',"),
    *('os.environ["API_KEY"] = "§"', 'os.getenv("API_KEY", "§")', 'ds.setPassword("§");'),
    *('get(url, auth=("bob", "§"))', 'smtp.login("bob", "§")', 'var token string = "§"'),
    *('if password == "§":', 'const TOKEN: &str = "§";', "secret = `§`", 'token <- "§"'),
    *('new NetworkCredential("bob", "§")', 'DriverManager.getConnection(url, "bob", "§")'),
    *('SECRET = (\n    "§"\n)', 'password = """§"""'),
]
TABLES = [
    *("token          §", "| password | § |", "│ API_KEY │ § │", "DB_PASSWORD,§"),
    " id | name | password\n----+------+---------\n  1 | ann  | x\n  2 | bob  | §",
    "+------+-------+\n| user | token |\n+------+-------+\n| bob  | § |",
    "┌──────┬────────┐\n│ user │ secret │\n├──────┼────────┤\n│ bob  │ § │",
    "NAME   API KEY   CREATED\nci     §   2 days ago",
    "User name,Password,Console link\nbob,§,https://x.example",
]
PROSE = [
    *("The password is §", "Generated password for admin: §", "Your API key is: §"),
    *("Changed the root password to §", "Here is your new access token:\n§", "Unseal Key 1: §"),
]

FORMS = [*HEADERS, *URLS, *CONFIG, *YAML, *JSON, *SQL, *COMMANDS, *CODE, *TABLES, *PROSE]
