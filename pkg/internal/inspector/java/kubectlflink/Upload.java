package kubectlflink;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Takes a jar that only the plugin's machine has. Anyone may reach the port, so only the jar with the expected digest counts. */
final class Upload {
    private static final int PATIENCE_SECONDS = 60;

    private Upload() {}

    static File receive(int port, String digest) throws Exception {
        File jar = File.createTempFile("upload", ".jar");
        MessageDigest sha256 = MessageDigest.getInstance("SHA-256");
        CompletableFuture<File> received = new CompletableFuture<>();
        HttpServer server = HttpServer.create(new InetSocketAddress(port), 0);
        // Without an executor it serves one request at a time.
        server.createContext("/", exchange -> {
            boolean taken = received.isDone() || digest.equals(store(exchange, jar, sha256));
            if (taken) {
                received.complete(jar);
            }
            exchange.sendResponseHeaders(taken ? 204 : 400, -1);
            exchange.close();
        });
        server.start();
        try {
            return received.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
        } catch (TimeoutException silence) {
            throw Fault.unclear(Program.JAR, "it had not reached the pod after " + PATIENCE_SECONDS + " s");
        }
    }

    private static String store(HttpExchange exchange, File jar, MessageDigest sha256) throws IOException {
        sha256.reset();
        try (InputStream content = new DigestInputStream(exchange.getRequestBody(), sha256)) {
            Files.copy(content, jar.toPath(), StandardCopyOption.REPLACE_EXISTING);
        }
        return Base64.getEncoder().encodeToString(sha256.digest());
    }
}
