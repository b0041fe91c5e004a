package kubectlflink;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.IllegalConfigurationException;
import org.apache.flink.runtime.clusterframework.TaskExecutorProcessUtils;
import org.apache.flink.runtime.jobmanager.JobManagerProcessSpec;
import org.apache.flink.runtime.jobmanager.JobManagerProcessUtils;
import org.apache.flink.runtime.util.config.memory.ProcessMemoryUtils;

/** Finds what would keep the JVM of a jobmanager or taskmanager from starting: its sizes, or its options. */
final class Processes {
    private static final String MEMORY = "memory";
    private static final String JVM = "jvm";
    private static final int PATIENCE_SECONDS = 20;
    private static final Pattern HARMLESS = Pattern.compile("-D.+|--add-(opens|exports)=[\\w.]+/[\\w.]+=\\S+");
    private static final Pattern SHELL_CODE = Pattern.compile("[`\\\\]|\\$[({]");
    private static final Pattern NO_ROOM = Pattern.compile("(?i)insufficient memory|not reserve enough|cannot allocate|already in use");
    private static final Pattern CHATTER = Pattern.compile("Error: (Could not create the Java|A fatal exception).*|Picked up .*|\\s*(at .*)?");

    private Processes() {}

    /** Returns null where there is none. */
    static Object faultOf(String role, Configuration config) throws ReflectiveOperationException {
        String sizes;
        try {
            sizes = sizes(role, config);
        } catch (IllegalConfigurationException | IllegalArgumentException | InvocationTargetException failure) {
            String why = String.valueOf(Errors.rootOf(failure).getMessage()).replaceAll("\\.000| \\(\\d+ bytes\\)", "");
            return Fault.of(MEMORY, Fault.certain(MEMORY, "for the " + role + ": " + why, null));
        }
        try {
            start(role, sizes, JvmOptions.of(role, config.toMap()));
            return null;
        } catch (Fault fault) {
            return Fault.of(JVM, fault);
        } catch (IOException | InterruptedException failure) {
            return Fault.of(JVM, Fault.unclear(JVM, Errors.explain(failure)));
        }
    }

    private static String sizes(String role, Configuration config) throws ReflectiveOperationException {
        if (role.equals(JvmOptions.JOB_MANAGER)) {
            return JobManagerProcessUtils.generateJvmParametersStr(jobManagerSpec(config), config);
        }
        return ProcessMemoryUtils.generateJvmParametersStr(TaskExecutorProcessUtils.processSpecFromConfig(config));
    }

    /** The one method that all releases have is public only from Flink 2.0 on. */
    private static JobManagerProcessSpec jobManagerSpec(Configuration config) throws ReflectiveOperationException {
        Method derive = JobManagerProcessUtils.class.getDeclaredMethod("processSpecFromConfig", Configuration.class);
        derive.setAccessible(true);
        return (JobManagerProcessSpec) derive.invoke(null, config);
    }

    /** Only a JVM can tell whether it takes an option, so one is started where there is any that it might not take. */
    private static void start(String role, String sizes, List<String> options) throws IOException, InterruptedException {
        if (options.stream().allMatch(option -> HARMLESS.matcher(option).matches())) {
            return;
        }
        if (options.stream().anyMatch(SHELL_CODE.asPredicate())) {
            throw Fault.unclear(JVM, "the JVM options of the " + role + " hold shell code");
        }
        List<String> command = new ArrayList<>();
        command.add(System.getenv("KUBECTL_FLINK_JAVA"));
        command.addAll(Arrays.asList(sizes.split(" ")));
        command.add("-XX:+IgnoreUnrecognizedVMOptions");
        command.addAll(options);
        // This pod is too small for the whole heap.
        command.addAll(Arrays.asList("-XX:-AlwaysPreTouch", "-version"));

        File output = File.createTempFile(role, ".out");
        Process jvm = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output).start();
        if (!jvm.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
            throw Fault.unclear(JVM, "a JVM with the options of the " + role + " had not started after " + PATIENCE_SECONDS + " s");
        }
        if (jvm.exitValue() == 0) {
            return;
        }
        String said = Arrays.stream(new String(Files.readAllBytes(output.toPath()), StandardCharsets.UTF_8).split("\n"))
                .filter(line -> !CHATTER.matcher(line).matches()).limit(3).collect(Collectors.joining("; "));
        String message = "the JVM of the " + role + " does not start with its options: " + said;
        throw said.isEmpty() || NO_ROOM.matcher(said).find() ? Fault.unclear(JVM, message) : Fault.certain(JVM, message, null);
    }
}
