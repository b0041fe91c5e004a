package kubectlflink;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URL;
import java.net.URLConnection;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.client.cli.ProgramOptionsUtils;
import org.apache.flink.client.program.DefaultPackagedProgramRetriever;
import org.apache.flink.client.program.PackagedProgram;
import org.apache.flink.client.program.PackagedProgramUtils;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.core.fs.Path;
import org.apache.flink.runtime.entrypoint.ClusterEntrypointUtils;

/** Finds a job's code and loads its entry class, as a JobManager does. */
final class Program {
    static final String JAR = "jar";
    static final String CLASS = "class";

    private static final int PATIENCE_MILLIS = 20_000;
    /** Flink knows these two only from 1.19 on. */
    private static final ConfigOption<List<String>> ARTIFACTS =
            ConfigOptions.key("user.artifacts.artifact-list").stringType().asList().defaultValues();
    private static final ConfigOption<Map<String, String>> HEADERS =
            ConfigOptions.key("user.artifacts.http-headers").mapType().defaultValue(Collections.emptyMap());

    private Program() {}

    /** Also gives the configuration the program's jars. */
    static PackagedProgram load(Map<?, ?> wanted, Configuration config) throws Exception {
        String entryClass = (String) wanted.get("entryClass");
        String[] args = Json.list(wanted, "args").stream().map(String.class::cast).toArray(String[]::new);
        boolean python = PackagedProgramUtils.isPython(entryClass) || PackagedProgramUtils.isPython(args);
        boolean submitted = Json.flag(wanted, "submitted");

        File jar = python || wanted.get("jar") == null ? null : fetch((String) wanted.get("jar"), config);
        Map<?, ?> upload = (Map<?, ?>) wanted.get("upload");
        if (upload != null) {
            jar = Upload.receive(Integer.parseInt((String) upload.get("port")), (String) upload.get("digest"));
        }
        List<String> classPath = new ArrayList<>(config.getOptional(PipelineOptions.CLASSPATHS).orElse(Collections.emptyList()));
        if (!python && !submitted) {
            for (String artifact : config.get(ARTIFACTS)) {
                classPath.add(fetch(artifact, config).toURI().toString());
            }
        }
        config.set(PipelineOptions.CLASSPATHS, classPath);

        File userLib = submitted ? null : ClusterEntrypointUtils.tryFindUserLibDirectory().orElse(null);
        try {
            PackagedProgram program = DefaultPackagedProgramRetriever.create(userLib, jar, entryClass, args, config).getPackagedProgram();
            config.set(PipelineOptions.JARS, texts(program.getJobJarAndDependencies().stream()));
            config.set(PipelineOptions.CLASSPATHS, texts(program.getClasspaths().stream()));
            if (PackagedProgramUtils.isPython(program.getMainClassName())) {
                ProgramOptionsUtils.configurePythonExecution(config, program);
            }
            return program;
        } catch (Exception | LinkageError failure) {
            throw Fault.certain(CLASS, Errors.root(failure), failure);
        }
    }

    private static List<String> texts(Stream<URL> urls) {
        List<String> texts = new ArrayList<>();
        urls.forEach(url -> texts.add(url.toString()));
        return texts;
    }

    private static File fetch(String location, Configuration config) throws Exception {
        URI uri = PackagedProgramUtils.resolveURI(location);
        if (uri.getScheme().matches("local|file")) {
            File file = new File(uri.getPath());
            if (!file.canRead()) {
                throw Fault.certain(JAR, file.exists() ? "Flink's user may not read " + file : "there is no " + file, null);
            }
            return file;
        }
        File copy = new File(Files.createTempDirectory("artifact").toFile(), new File(uri.getPath()).getName());
        try (InputStream content = open(uri, config)) {
            Files.copy(content, copy.toPath());
        }
        return copy;
    }

    private static InputStream open(URI uri, Configuration config) throws IOException {
        if (!uri.getScheme().matches("https?")) {
            Path path = new Path(uri);
            return path.getFileSystem().open(path);
        }
        URLConnection connection = uri.toURL().openConnection();
        connection.setConnectTimeout(PATIENCE_MILLIS);
        connection.setReadTimeout(PATIENCE_MILLIS);
        config.get(HEADERS).forEach(connection::setRequestProperty);
        return connection.getInputStream();
    }
}
