package kubectlflink;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.plugin.PluginUtils;
import org.apache.flink.runtime.security.SecurityConfiguration;
import org.apache.flink.runtime.security.SecurityUtils;

/** Prepares this process as a JobManager prepares itself, but with little patience for a store. */
final class Setup {
    private Setup() {}

    static Configuration ofJob(String[] overrides) {
        Configuration config = GlobalConfiguration.loadConfiguration();
        for (String override : overrides) {
            String[] pair = override.split("=", 2);
            config.setString(pair[0], pair[1]);
        }
        return config;
    }

    static Configuration ofInspector(Configuration ofJob) {
        Map<String, String> settings = new LinkedHashMap<>(ofJob.toMap());
        JvmOptions.adoptProperties(settings);

        // The job's own scratch space may be on a volume that this pod had to do without.
        String scratch = System.getProperty("java.io.tmpdir");
        settings.put("io.tmp.dirs", scratch);
        setForS3(settings, "fs.s3a.", "buffer.dir", scratch);
        setForS3(settings, "presto.s3.", "staging-directory", scratch);

        setForS3(settings, "fs.s3a.", "attempts.maximum", "1");
        setForS3(settings, "fs.s3a.", "retry.limit", "1");
        setForS3(settings, "fs.s3a.", "connection.establish.timeout", "5000");
        setForS3(settings, "presto.s3.", "max-error-retries", "1");
        setForS3(settings, "presto.s3.", "max-client-retries", "1");
        setForS3(settings, "presto.s3.", "connect-timeout", "5s");
        return Configuration.fromMap(settings);
    }

    /** Removes the other spellings of an option, among which Flink would pick by chance. */
    private static void setForS3(Map<String, String> settings, String prefix, String option, String value) {
        settings.remove("s3." + option);
        settings.remove("s3a." + option);
        settings.put(prefix + option, value);
    }

    static void fileSystems(Configuration config) throws Exception {
        FileSystem.initialize(config, PluginUtils.createPluginManagerFromRootFolder(config));
        if (hasKeytab(config)) {
            SecurityUtils.install(new SecurityConfiguration(config));
        }
    }

    static <T> T loggedIn(Configuration config, Callable<T> work) throws Exception {
        return hasKeytab(config) ? SecurityUtils.getInstalledContext().runSecured(work) : work.call();
    }

    private static boolean hasKeytab(Configuration config) {
        return config.contains(ConfigOptions.key("security.kerberos.login.keytab").stringType().noDefaultValue());
    }
}
